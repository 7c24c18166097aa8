from concurrent.futures import ThreadPoolExecutor

from tests.support.provider import hangs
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
