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
