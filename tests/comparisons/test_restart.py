import pytest

from tests.browser.chatting import make_team
from tests.support.provider import hangs
from tests.support.services import wait_until


def test_a_comparison_goes_on_after_the_server_is_killed(private_site, provider):
    site = private_site
    provider.script(hangs(), hangs())
    team = make_team(site, provider)
    comparison = site.create("/comparisons", team_id=team["id"], text="Go", types=["sequential"], repeats=2)
    provider.wait_for(2)

    site.kill()
    site.restart()

    wait_until(lambda: site.api.get(f"/comparisons/{comparison['id']}").json()["status"] == "completed", "its end")
    runs = site.api.get("/runs").json()["items"]
    assert [run["status"] for run in runs] == ["completed"] * 4
    for entry in site.api.get(f"/comparisons/{comparison['id']}").json()["repeats"][0]["runs"]:
        calls = site.api.get(f"/runs/{entry['run_id']}/calls").json()["items"]
        assert entry["seconds"] == pytest.approx(sum(call["duration"] for call in calls), abs=1e-3)


def test_a_comparison_on_a_cluster_outlives_its_workers(cluster, provider):
    provider.script(hangs(), hangs())
    team = make_team(cluster, provider)
    comparison = cluster.create("/comparisons", team_id=team["id"], text="Go", types=["sequential"], repeats=2)
    provider.wait_for(2)
    assert cluster.api.get("/runs?status=queued").json()["count"] == 2

    for worker in cluster.workers:
        worker.kill()
    cluster.spawn("worker")

    path = f"/comparisons/{comparison['id']}"
    wait_until(lambda: cluster.api.get(path).json()["status"] == "completed", "its end", timeout=120)
    cluster.create(f"{path}/vote", repeat=2, answer="A")
    standings = cluster.api.get(f"/teams/{team['id']}/scoreboard").json()["standings"]
    assert [(each["runs"], each["unanswered"], each["wins"]) for each in standings] == [(2, 0, 1), (2, 0, 0)]
