"""What a newcomer meets: a light page, every team type from nothing, a rehearsal, and all of it by keyboard."""

import pytest
from playwright.sync_api import expect

from orchestration.configurations.configurations import use_rehearsal
from orchestration.models import User
from tests.browser.chatting import box, click, expect_ending, make_team
from tests.support.browser import check_accessibility
from tests.support.provider import DEFAULT_TEXT, opening

LOADED_BYTES = "() => performance.getEntries().reduce((sum, entry) => sum + (entry.decodedBodySize ?? 0), 0)"
MOST_TABS = 80


def tab_to(page, target):
    target.wait_for()
    for _ in range(MOST_TABS):
        if target.evaluate("(element) => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def test_the_first_page_is_under_170_kb_even_uncompressed(page, site, provider):
    make_team(site, provider)
    page.goto("/")
    expect(box(page)).to_be_focused()
    assert 50_000 < page.evaluate(LOADED_BYTES) < 170_000


@pytest.mark.parametrize("label", ["Sequential", "Concurrent", "Group Chat", "Group Chat Selector", "Handoff"])
def test_a_team_built_from_nothing_answers(page, site, provider, label):
    make_team(site, provider, names=["Sets the usual model"])
    page.goto("/teams/new/")
    page.get_by_label("Team name").fill("Desk")
    page.get_by_role("radio", name=label, exact=True).click()
    for row, name in zip(page.locator("#members > li").all(), ("Ana", "Ben"), strict=True):
        row.get_by_label("Name", exact=True).fill(name)
    click(page, "Save and chat")
    expect(page.locator(".subject-type")).to_have_text(label)
    box(page).fill("Hello")
    box(page).press("Enter")

    expect_ending(page)
    expect(page.get_by_text(DEFAULT_TEXT).last).to_be_visible()


def test_a_magentic_team_is_built_reordered_and_its_plan_revised_by_keyboard_alone(page, site, provider):
    make_team(site, provider, names=["Sets the usual model"])
    provider.on("opening", opening("Ben", plan="- Ask legal."))
    keys = page.keyboard

    def press(name, key="Enter", role="button"):
        tab_to(page, page.get_by_role(role, name=name, exact=True))
        keys.press(key)

    page.goto("/teams/new/")
    tab_to(page, page.get_by_label("Team name"))
    keys.type("Desk")
    press("Sequential", "ArrowLeft", role="radio")
    for field, name in zip(page.get_by_label("Name", exact=True).all(), ("Ben", "Lea"), strict=True):
        tab_to(page, field)
        keys.type(name)
    press("Move Lea up")
    press("Plan Review", "Space", role="checkbox")
    press("Save and chat")
    expect(box(page)).to_be_focused()
    keys.type("Launch\n")

    card = page.get_by_role("region", name="Plan review")
    expect(card).to_contain_text("Lea has a plan")
    press("Edit")
    keys.press("Escape")
    press("Request changes")
    keys.type("No lawyers")
    keys.press("Control+Enter")
    expect(page.get_by_text("You asked for changes: No lawyers")).to_be_visible()
    press("Approve")
    expect_ending(page)


def test_a_rehearsal_is_labelled_wherever_it_shows(page, site):
    with site.database():
        rehearsal = use_rehearsal(User.objects.get(pk=site.user.pk))
    agents = [site.create("/agents", name=name, llm_configuration_id=rehearsal.pk) for name in ("Lea", "Ben")]
    members = [{"agent_id": agent["id"]} for agent in agents]
    team = site.create("/teams", name="Trial", team_type="magentic", members=members, enable_plan_review=True)

    def expect_label(place):
        expect(page.locator(place).get_by_text("Simulated", exact=True).first).to_be_visible()

    for address in ("/teams/?q=Trial", "/agents/?q=Lea", f"/conversations/new/?team={team['id']}"):
        page.goto(address)
        expect_label("main")
        check_accessibility(page)
    box(page).fill("Try it")
    box(page).press("Enter")
    expect_label(".ending")
    click(page, "Approve")
    expect_label(".result")
    page.get_by_text("How the team got there").click()
    expect_label(".turn")
