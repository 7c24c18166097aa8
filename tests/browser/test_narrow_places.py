"""Names stay whole, and nothing is cut in half, where there is little room."""

import pytest
from playwright.sync_api import expect

from tests.browser.chatting import expect_ending, make_team, open_chat, say
from tests.support.provider import says

BROKEN_WORDS = """(elements) => elements.flatMap((element) =>
  [...element.textContent.matchAll(/[^\\s-]+/g)].filter((word) => {
    const range = new Range();
    range.setStart(element.firstChild, word.index);
    range.setEnd(element.firstChild, word.index + word[0].length);
    return new Set([...range.getClientRects()].map((box) => box.top)).size > 1;
  }).map(String))"""
CUT_OFF = (
    "(elements) => elements.filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.outerHTML)"
)
NAMES = ("Copywriter", "Compliance Reviewer", "Documentation", "Programmer", "Переводчик")


@pytest.mark.parametrize("width", [390, 1280])
def test_no_name_in_the_gallery_breaks_within_a_word(page, site, provider, width):
    make_team(site, provider)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto("/gallery/")
    names = page.locator(".diagram b")
    assert names.count() > 30
    assert names.evaluate_all(BROKEN_WORDS) == []


@pytest.mark.parametrize("team_type", ["concurrent", "group_chat", "handoff"])
def test_names_and_figures_stay_whole_in_a_chat(page, site, provider, team_type):
    provider.always(says("Done.", usage=(123_456, 789)))
    open_chat(page, site, make_team(site, provider, team_type, names=NAMES))
    say(page, "Go")
    expect_ending(page)
    for width in (1280, 390, 320):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator(".diagram b, .member-name").evaluate_all(BROKEN_WORDS) == []
        assert page.locator(".byline, .spent, .work > summary").evaluate_all(CUT_OFF) == []


def test_a_lane_opens_at_the_whole_head_of_its_result(page, site, provider):
    team = make_team(site, provider, names=NAMES)
    provider.always(says("A line.\n\n" * 30))
    wanted = {"team_id": team["id"], "text": "Go", "types": ["sequential", "group_chat"], "blind": False}
    comparison = site.create("/comparisons", **wanted)
    page.goto(f"/comparisons/{comparison['id']}/")
    expect(page.get_by_role("button", name="This one is best")).to_have_count(3)
    page.reload()
    expect(page.locator(".work > summary").first).to_be_in_viewport(ratio=1)
    expect(page.locator(".result > header").first).to_be_in_viewport(ratio=1)
