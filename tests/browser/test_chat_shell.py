from playwright.sync_api import expect

from tests.browser.chatting import box, click, expect_ending, make_team, say
from tests.support.browser import check_accessibility

GIVE_FILE = """(box, [type, name]) => {
  const data = new DataTransfer();
  data.items.add(new File([`Inside ${name}`], name, {type: "text/plain"}));
  const options = {bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data};
  box.dispatchEvent(type === "drop" ? new DragEvent(type, options) : new ClipboardEvent(type, options));
}"""


def test_on_a_phone_the_menu_opens_and_a_chosen_theme_lasts(site, provider, open_page):
    make_team(site, provider)
    page = open_page(site, site.user, viewport={"width": 390, "height": 800})
    page.goto("/")
    click(page, "Menu")
    page.get_by_label("Settings for").click()
    click(page, "Dark")
    assert 'data-theme="dark"' in page.request.get("/").text()
    page.keyboard.press("Escape")
    page.keyboard.press("Escape")

    say(page, "Hello")
    expect_ending(page)
    click(page, "Run details")
    expect(page.get_by_role("row", name="This run")).to_be_in_viewport()
    assert page.evaluate("() => document.documentElement.scrollWidth") == 390
    check_accessibility(page)


def test_dropped_and_pasted_files_go_with_the_first_message(page, site, provider):
    page.goto(f"/conversations/new/?team={make_team(site, provider, names=['Ana'])['id']}")
    for given in (["drop", "dropped.txt"], ["paste", "pasted.txt"], ["drop", "mistake.txt"]):
        box(page).evaluate(GIVE_FILE, given)
    click(page, "Remove mistake.txt")
    say(page, "Read these")

    expect_ending(page)
    expect(page.locator(".bubble .chip")).to_have_text(["dropped.txt", "pasted.txt"])
    assert "Inside pasted.txt" in provider.requests[0].text
