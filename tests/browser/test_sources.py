from playwright.sync_api import expect

from tests.browser.chatting import assert_same_after_reload, expect_ending, make_team, open_chat, say
from tests.sources.handbook import REFUND, handbook
from tests.support.browser import check_accessibility

MORE = {"desk.md": "# Desk\n\nAsk the desk about a refund.", "late.md": "A late fee is $3."}
ANSWER = "Ask the desk [S3], which keeps $25 [S1]. It is “never charged on a Sunday or a holiday” [S1], or ever [S9]."


def test_a_citation_opens_its_passage_and_a_false_one_is_marked(page, site, provider):
    team = make_team(site, provider, knowledge_base_ids=[handbook(site, site.user, MORE)["id"]])
    provider.script("It is $25 [S1], says https://example.org/fees.", ANSWER, "Still $25 [S1].", "Yes [S1].")
    open_chat(page, site, team)
    say(page, "What fee is kept from each refund?")
    expect_ending(page, "Fell short")
    result = page.locator(".result").first
    expect(result.locator("a.citation")).to_have_text(["1", "2", "2"])
    expect(result.locator(".unopened")).to_have_text(["(quotation not in its source)", "(not opened by the team)"])
    expect(page.locator(".sources > .references a").last).to_have_text("terms.pdf, Page 2")
    expect(page.locator(".excerpt").first).to_have_text("Ask the desk about a refund.")
    expect(page.locator(".sources summary")).to_have_text("1 more looked at, but not cited")
    expect(page.locator(".turn .prose a.citation")).to_have_text(["2"])
    expect(page.locator(".tool").first.locator(".references a")).to_have_count(3)
    check_accessibility(page)

    say(page, "Sure?")
    expect_ending(page)
    assert_same_after_reload(page)
    with page.expect_popup() as popup:
        page.locator(".result").last.get_by_role("link", name="Source 1: terms.pdf, Page 2").click()
    expect(popup.value.locator("article .passage")).to_have_text(REFUND)

    result.evaluate("answer => answer.dataset.printing = ''")
    page.emulate_media(media="print")
    expect(page.locator(".sources > .references:visible li")).to_have_count(2)
