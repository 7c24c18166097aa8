from concurrent.futures import ThreadPoolExecutor

from orchestration.models import Worker
from tests.browser.chatting import make_team
from tests.support.provider import Gate, hangs, says
from tests.support.services import wait_until


def test_a_web_process_and_two_workers_share_redis_and_postgresql(cluster, postgresql, provider, start_run):
    browser = cluster.client(cookies={"teamsite_session": cluster.user.session})
    with cluster.database():
        wait_until(lambda: Worker.objects.count() == 2, "both workers")
    assert browser.get("/status/").text.count(">Live<") == 2
    cluster.command("worker-health")

    gate = Gate()
    provider.script(says("From a worker").held(gate, after="From"), says("And back"))
    run = start_run(cluster)
    with cluster.api.stream("GET", f"{run}/events", headers={"Accept": "text/event-stream"}) as events:
        lines = events.iter_lines()
        assert any('"delta"' in line and "From" in line for line in lines)
        gate.release()
        assert any("And back" in line for line in lines)
    assert cluster.api.get(run, params={"wait": 60}).json()["status"] == "completed"

    with ThreadPoolExecutor(12) as visitors:
        # Fills the pool with connections for the restart to break.
        assert all(visitors.map(lambda _: browser.get("/people/").is_success, range(24)))
    postgresql.restart()
    assert browser.get("/people/").is_success
    assert cluster.api.get(start_run(cluster), params={"wait": 60}).json()["status"] == "completed"


def test_the_run_command_is_no_worker(new_site, redis, provider):
    site = new_site(TEAMSITE_REDIS_URL=redis.url).serve().with_new_admin()
    provider.script(hangs("Half"))
    site.spawn("run", make_team(site, provider)["id"], "Go")
    with site.database():
        wait_until(Worker.objects.exists, "its first heartbeat", timeout=120)
    assert "No worker is running" in site.client(cookies={"teamsite_session": site.user.session}).get("/status/").text
    assert "No worker" in site.command("worker-health", check=False).stderr
