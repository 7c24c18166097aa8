from concurrent.futures import ThreadPoolExecutor

from orchestration.models import Attachment, KnowledgeBase, Segment, User
from tests.support.provider import Gate, hangs
from tests.support.services import wait_until


def test_sigterm_ends_a_busy_server_without_a_traceback(private_site, provider, start_run):
    site = private_site
    provider.always(hangs("Half"))
    run = start_run(site)

    def browse():
        while True:
            site.api.get("/teams")

    with ThreadPoolExecutor() as visitors:
        visitors.submit(site.api.get, run, params={"wait": 60})
        visitors.submit(site.api.post, "/llm-configurations/1/test")
        wait_until(lambda: len(provider.requests) >= 2, "a run and a request that wait on the provider")
        visitors.submit(browse)
        assert site.server.stop() == 0
    assert "Traceback" not in site.server.output


def test_sigterm_ends_a_worker_that_is_fetching_the_model(new_site, redis, provider, model_hub):
    site = new_site(TEAMSITE_REDIS_URL=redis.url, HF_ENDPOINT=provider.origin)
    provider.lookup_gate = Gate()
    worker = site.spawn("worker")
    wait_until(lambda: "is ready" in worker.output, "the worker to start")
    with site.database():
        base = KnowledgeBase.objects.create(owner=User.objects.create_user("owner"), name="Handbook")
        file = Attachment.objects.create(name="a.md", size=4)
        Segment.objects.create(file=file, number=0, passages=[[0, "", "", "Text"]])
        base.documents.create(name="a.md", size=4, file=file)
    wait_until(lambda: provider.lookups, "the fetch to begin")

    assert worker.stop() == 0

    provider.lookup_gate.release()
    wait_until(lambda: not any((site.data_dir / "models").iterdir()), "the unfinished download to be deleted")
