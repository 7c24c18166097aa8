"""A document, opened at a passage."""

import pytest
from bs4 import BeautifulSoup

from orchestration.adapters.search.passages import split
from orchestration.web.knowledge.reading import REACH, document_page

ROWS = range(200)
TABLE = "# Fees\n\n| Item | Fee |\n| --- | --- |\n" + "".join(f"| Item {row} | {row}.50 |\n" for row in ROWS)
CSV = "Item,Fee\n" + "".join(f'"Item {row}",{row}.50\n' for row in ROWS)


@pytest.fixture
def opened(rf, user):
    def open_(*document, query="", **context):
        request = rf.get(f"/{query}")
        request.user = user
        return BeautifulSoup(document_page(request, *document, **context).text, "html.parser").main

    return open_


def words(element):
    return " ".join(element.get_text(" ").split())


@pytest.mark.parametrize(("name", "text"), [("a.md", TABLE), ("a.csv", CSV), ("a.xlsx", f"[Sheet Fees]\n{CSV}")])
def test_a_passage_among_rows_keeps_their_header_and_no_row_is_lost_or_doubled(opened, name, text):
    passage = list(split(text, name))[1]
    page = opened(name, text, passage.offset, passage.text)
    assert {words(table.tr) for table in page.select("table")} == {"Item Fee"}
    assert [words(row) for row in page.select("tr:has(td)")] == [f"Item {row} {row}.50" for row in ROWS]
    assert len(page.select(".passage tr:has(td)")) == passage.text.count(".50")


def test_a_pdf_shows_its_pages_and_links_to_the_one_with_the_passage(opened):
    text = "[Page 1]\nWelcome.\n\n[Page 2]\nFees are reimbursed.\n\n[Page 3]\nGoodbye."
    page = opened("a.pdf", text, text.index("Fees"), "Fees are reimbursed.", original="/a")
    shown = ["Page 1", "Welcome.", "Page 2", "Fees are reimbursed.", "Page 3", "Goodbye."]
    assert [words(part) for part in page.select("article > *")] == shown
    assert (words(page.select_one(".passage")), page.select_one("header .btn")["href"]) == (shown[3], "/a#page=2")
    with_mark = opened("a.pdf", text, text.index("[Page 3]"), "[Page 3]\nGoodbye.", original="/a")
    assert with_mark.select_one("header .btn")["href"] == "/a#page=3"


def test_text_stays_text_and_code_stays_code(opened):
    text = "# not a heading\n<script>alert(1)</script> *a*"
    assert opened("a.txt", text).article.p.text == text
    assert not opened("a.md", text).select("script")
    code = "```\nfirst\n\n# second\n\n# third\n```\n\n# After"
    page = opened("a.md", code, code.index("# second"), "# second")
    assert [each.text for each in page.select("pre, article h1")] == ["first", "# second", "# third", "After"]


def test_a_passage_that_has_moved_is_found_and_one_that_has_gone_is_quoted(opened):
    assert words(opened("a.md", "New.\n\nThe fee is 5.", 0, "The fee is 5.").select_one(".passage")) == "The fee is 5."
    page = opened("a.md", "The fee is 6.", 0, "The fee is 5.")
    assert not page.select("article .passage")
    assert (page.blockquote.text, "has changed" in page.text) == ("The fee is 5.", True)


def test_a_long_document_comes_in_stretches_that_join_up(opened):
    lines = [f"{number} " + "word " * 200 for number in range(200)]
    text = "\n\n".join(lines)
    arguments = ("a.txt", text, text.index("100 "), lines[100])
    page = opened(*arguments)
    assert len(page.text) < 3 * REACH
    shown = words(page.article)
    for direction in ("prev", "next"):
        other = page
        while link := other.select_one(f"[rel={direction}]"):
            other = opened(*arguments, query=link["href"])
            shown = f"{shown} {words(other.article)}" if direction == "next" else f"{words(other.article)} {shown}"
    assert shown.split() == text.split()
