import io
from unicodedata import normalize

import docx
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.browser.chatting import assert_same_after_reload, click, expect_ending, make_team, open_chat, say
from tests.support.browser import check_accessibility
from tests.support.provider import calls

SCRIPT = "<script>localStorage.ran = 'yes'</script>"
CHART = f'<svg xmlns="http://www.w3.org/2000/svg" width="90" height="40">{SCRIPT}<text y="20">Bars</text></svg>'
PRINTED = "Totals Bars Lost (this file does not exist) Region North Bars"


def writes(name, content):
    return calls("write_file", name=name, content=content)


def test_charts_show_and_print_and_nothing_in_a_file_runs(site, provider, open_page):
    page = open_page(site, site.user, color_scheme="dark")
    files = [writes("my chart.svg", CHART), writes("other.svg", CHART), writes("page.html", f"<h1>Hi</h1>{SCRIPT}")]
    provider.script(*files, "Totals ![Sales](my chart.svg) ![Lost](lost.png)\n\n| Region |\n|---|\n| North |")
    open_chat(page, site, make_team(site, provider, names=["Ana"], tools=["write_file"]))
    say(page, "Question")
    expect_ending(page)
    for name in ("Sales", "other.svg"):
        expect(page.locator(".result").get_by_role("img", name=name)).to_have_js_property("naturalWidth", 90)
    expect(page.locator(".result img")).to_have_count(2)
    expect(page.locator(".result")).to_contain_text("Lost (this file does not exist)")
    assert_same_after_reload(page)

    table, word = (page.locator(".result").get_by_role("link", name=name) for name in ("table 1 as CSV", "as Word"))
    assert page.request.get(table.get_attribute("href")).body().decode("utf-8-sig").split() == ["Region", "North"]
    document = docx.Document(io.BytesIO(page.request.get(word.get_attribute("href")).body()))
    assert document.tables[0].cell(1, 0).text == "North"

    page.evaluate("window.print = () => (document.title = 'Printed')")
    page.locator(".result").get_by_role("button", name="Print").click()
    expect(page).to_have_title("Printed")
    printed = PdfReader(io.BytesIO(page.pdf())).pages[0].extract_text()
    assert sorted(normalize("NFKC", printed).split()) == sorted(PRINTED.split())

    page.get_by_role("link", name="page.html").click()
    expect(page.locator("#files").get_by_role("heading", name="Hi")).to_be_visible()
    check_accessibility(page)
    for name in ("my chart.svg", "page.html"):
        address = page.get_by_role("link", name=name, exact=True).first.get_attribute("href")
        with page.expect_download() as download:
            page.evaluate("(address) => (location.href = address)", address)
        assert download.value.suggested_filename == name
    assert page.evaluate("localStorage.ran") is None


def test_the_panel_follows_the_team_and_never_loses_what_is_typed(site, provider, page):
    provider.script(writes("notes.md", "\n# One"), "Done", writes("notes.md", "# Two"), "Done again")
    conversation = open_chat(page, site, make_team(site, provider, names=["Ana"], tools=["write_file"]))
    panel, editor = page.locator("#files"), page.get_by_role("textbox", name="Text of notes.md")
    click(page, "Files")
    expect(panel).to_contain_text("No files yet")
    say(page, "Write")
    panel.get_by_role("link", name="notes.md", exact=True).click()
    panel.get_by_role("link", name="Edit").press("Enter")
    expect(editor).to_have_value("\n# One")
    editor.fill("# Mine")
    expect_ending(page)
    say(page, "Rewrite")
    expect(page.locator(".result").last).to_contain_text("Done again")

    panel.get_by_role("button", name="Save").dblclick()
    expect(panel.get_by_role("alert")).to_contain_text("changed by Ana")
    expect(panel.locator("ins")).to_have_text("+# Two")
    panel.get_by_role("link", name="Cancel").click()
    page.locator("#confirm").get_by_role("button", name="Cancel").click()
    expect(editor).to_have_value("# Mine")
    check_accessibility(page)
    panel.get_by_role("button", name="Save mine over it").dblclick()
    expect(panel.get_by_role("heading", name="Mine")).to_be_visible()

    panel.get_by_role("link", name="Versions").click()
    panel.get_by_role("button", name="Restore version 2").dblclick()
    expect(panel.locator("del, ins")).to_have_text(["-# Mine", "+# Two"])
    assert site.api.get(f"/conversations/{conversation['id']}/attachments").json()["count"] == 4
    page.keyboard.press("Escape")
    expect(panel).to_be_hidden()
    expect(page.get_by_role("button", name="Files", exact=True)).to_be_focused()
