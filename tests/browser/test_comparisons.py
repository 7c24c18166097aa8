import re

from playwright.sync_api import expect

from orchestration.models import Agent
from tests.browser.chatting import click, make_team
from tests.support.browser import check_accessibility
from tests.support.provider import Gate, calls, hangs, says


def lane(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_a_blind_comparison_from_the_form_to_the_vote_and_the_scoreboard(page, site, provider):
    team = make_team(site, provider)
    provider.always(says("Sea Breeze"), on="You are Ben")
    provider.always(says("Dry Dock"), on="You are Ana")
    page.goto(f"/comparisons/new/?team={team['id']}")
    for name in ("Sequential", "Concurrent", "Group Chat Selector", "Handoff", "Magentic (quick)", "(classic)"):
        page.get_by_role("checkbox", name=name).uncheck()
    expect(page.locator("#estimate")).to_contain_text("2 runs will take3 calls")
    page.get_by_label("Vote blind").check()
    click(page, "Start comparison")
    expect(page.get_by_text("Write the task that every entry will be given.")).to_be_visible()
    check_accessibility(page)

    page.get_by_label("Task").fill("Name the boat.")
    click(page, "Start comparison")

    best = page.locator(".ballot .lane", has_text="Sea Breeze")
    expect(best).to_be_visible()
    assert not re.search("Group Chat|Single agent", page.content())
    best.get_by_role("button", name="This one is best").click()
    expect(page.locator("#progress")).to_contain_text(re.compile("You picked Answer [AB]: Group Chat"))
    check_accessibility(page)

    page.locator("#progress").get_by_role("button", name="Use this type").click()
    page.get_by_role("link", name="Scoreboard").and_(page.locator(".tabs a")).click()
    assert site.api.get(f"/teams/{team['id']}").json()["team_type"] == "group_chat"
    expect(page.get_by_text("Too few votes to tell: 1 vote")).to_be_visible()
    expect(page.locator(".plot text.name")).to_have_text(["Group Chat · 1 run", "Single agent · 1 run"])
    check_accessibility(page)


def test_another_team_keeps_the_task_and_says_why_a_type_cannot_apply(page, site, provider):
    first, second = make_team(site, provider), make_team(site, provider, names=["Cy"], name="Coders")
    with site.database():
        Agent.objects.filter(pk=second["members"][0]["agent_id"]).update(kind="github_copilot")
    page.goto(f"/comparisons/new/?team={first['id']}&text=Fix+it")

    page.get_by_label("Team", exact=True).select_option(label="Coders")

    expect(page.get_by_role("checkbox", name="cannot have a GitHub Copilot agent")).to_be_disabled()
    expect(page.get_by_label("Task")).to_have_value("Fix it")
    page.get_by_label("Repeats").fill("3")
    expect(page.locator("#estimate")).to_contain_text("21 runs")


def test_the_columns_stream_side_by_side_with_their_figures(page, site, provider):
    gate = Gate()
    provider.on("You are Ana", says("From the team, at last").held(gate, after="From the team"))
    provider.on("You work alone", says("On my own, at last").held(gate, after="On my own"))
    team = make_team(site, provider)
    comparison = site.create("/comparisons", team_id=team["id"], text="Go", types=["sequential"])

    page.goto(f"/comparisons/{comparison['id']}/")

    expect(lane(page, "Sequential").locator(".draft")).to_have_text("From the team")
    expect(lane(page, "Single agent").locator(".draft")).to_have_text("On my own")
    gate.release()
    expect(page.get_by_text("2 of 2 runs ended")).to_be_visible()
    expect(lane(page, "Sequential").locator(".figures")).to_contain_text(re.compile(r"Calls2\s+Tokens30\s+Costunknown"))
    expect(lane(page, "Single agent").locator(".result")).to_contain_text("On my own, at last")
    expect(page.get_by_role("button", name="This one is best")).to_have_count(2)
    expect(page.get_by_role("button", name="Stop all")).to_be_hidden()
    lane(page, "Sequential").get_by_role("link", name="Open").click()
    page.get_by_role("link", name="Comparison", exact=True).click()
    expect(page).to_have_url(f"/comparisons/{comparison['id']}/?repeat=1")


def test_a_sealed_run_still_asks_before_a_tool_and_can_be_stopped(page, site, provider):
    team = make_team(site, provider, names=["Ana"], tools=["calculator"])
    site.api.patch(f"/agents/{team['members'][0]['agent_id']}", json={"asks_first": {"calculator": True}})
    provider.on("You work alone", calls("calculator", expression="1+1"), says("Two"))
    provider.on("You are Ana", hangs())
    comparison = site.create("/comparisons", team_id=team["id"], text="Go", types=["sequential"], blind=True)
    page.goto(f"/comparisons/{comparison['id']}/")

    click(page, "Approve")
    expect(page.get_by_text("1 of 2 runs ended")).to_be_visible()
    click(page, "Stop all")

    expect(page.get_by_text("there is nothing to vote on")).to_be_visible()
    click(page, "Reveal without voting")
    expect(lane(page, "Single agent").locator(".result")).to_contain_text("Two")
