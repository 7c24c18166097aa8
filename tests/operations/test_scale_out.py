from concurrent.futures import ThreadPoolExecutor

from orchestration.models import Worker
from tests.support.provider import Gate, says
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
