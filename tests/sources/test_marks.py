"""Citations in a reply's HTML, with the engine's own check deciding what was not opened."""

import re

import pytest
from bs4 import BeautifulSoup

from orchestration.conversations.sources import Marker
from orchestration.engine.citations import cited, unopened
from orchestration.engine.sources import Source
from orchestration.models import Run
from orchestration.web.chat.transcript.streaming import Draft
from orchestration.web.files.replies import reply_html
from orchestration.web.sources.marks import with_marks

SOURCES = [
    Source(label="S1", title="fees.pdf", place="Page 2", text="A fee of $25 is kept from each refund."),
    Source(label="S2", title='<b>"Tides"</b>', url="https://example.com/tides?a=1&b=2", text="Twice a day."),
    Source(label="S3", title="Trap", url="javascript:alert(1)"),
]
KNOWN = {source.label: (10 * source.number, source) for source in SOURCES}
NOT_OPENED = "(not opened by the team)"


def shown(text, output=None, seq=None, given=()):
    output = text if output is None else output
    sources = [each.model_dump() | {"cited": True} for each in cited(output, SOURCES)]
    false = [each.model_dump() for each in unopened(output, SOURCES, given)]
    run = Run(conversation_id=7, status="completed", sources=sources, unopened=false)
    marked, marks = with_marks(text, Marker(run, KNOWN, seq=seq))
    return BeautifulSoup(reply_html(marked, run, [], "", marks), "lxml")


def read(page):
    for link in page.select("a.citation"):
        link.replace_with(f"<{link.text}>")
    return re.sub(r"\s+", " ", page.text).strip()


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ("Wet [S2], dear [S1][S2].", "Wet <1>, dear <2><1>."),
        ("Both [S1, S2] and 【S2】 and \\[S1\\] and (S1).", "Both <1><2> and <2> and <1> and <1>."),
        ("**Dear.**[S1] and **[S2]**![S1]", "Dear.<1> and <2>!<1>"),
        ("`[S1]` stays, as does (S9) and a[2].", "[S1] stays, as does (S9) and a[2]."),
        ("Code:\n\n    a[S1]", "Code: Copya[S1]"),
        ("[S2](https://example.com/tides?a=1&b=2) it is", "<1> it is"),
        ("https://example.com/tides?a=1&b=2[S2]", "https://example.com/tides?a=1&b=2 <1>"),
        ("Free [S1, S9].", f"Free <1>[S9] {NOT_OPENED}."),
        ("Free [S9].\n\n[S9]: /files/3/", f"Free [S9] {NOT_OPENED}. [S9] {NOT_OPENED}: /files/3/"),
        ("Dear [S1, page 2] in Simple Storage (S3).", "Dear <1> (page 2) in Simple Storage (S3)."),
        ("Dear (S1), free (S9).", f"Dear <1>, free [S9] {NOT_OPENED}."),
        ("# Sources\n- Ode, K. (1999). *On tides*.", f"Sources Ode, K. (1999). On tides. {NOT_OPENED}"),
        ("Free [2], dear [S1].", f"Free [2] {NOT_OPENED}, dear <1>."),
        ("See [the study](https://example.com/tide).", f"See the study {NOT_OPENED}."),
        (
            "See <https://example.org>, `https://example.org`",
            f"See https://example.org {NOT_OPENED}, https://example.org",
        ),
        (
            "https://example.com/tides?a=1&b=2 or https://example.com.",
            f"https://example.com/tides?a=1&b=2 or https://example.com {NOT_OPENED}.",
        ),
        ("“A fee of $25 is kept from each refund” [S1].", "“A fee of $25 is kept from each refund” <1>."),
        (
            "“No fee is *ever* kept from a refund” [S1].",
            "“No fee is ever kept from a refund” (quotation not in its source) <1>.",
        ),
        (
            "> No fee is ever kept from a refund. [S1]",
            "No fee is ever kept from a refund. <1> (quotation not in its source)",
        ),
        ("⟦\ufdd00⟧ [S1]", "⟦\ufffd0⟧ <1>"),
    ],
)
def test_how_an_answer_reads(text, reads):
    assert read(shown(text)) == reads


def test_only_a_web_address_leaves_the_site_and_a_title_stays_text():
    page = shown("| a |\n|-|\n| [S1] [S2] [S3] [S9] |")
    assert [(link["href"], link["aria-label"]) for link in page.select("td a")] == [
        ("/conversations/7/sources/S1/", "Source 1: fees.pdf, Page 2"),
        ("https://example.com/tides?a=1&b=2", 'Source 2: <b>"Tides"</b>'),
        ("/conversations/7/sources/S3/", "Source 3: Trap"),
    ]
    assert not page.select("b")


def test_a_turn_has_the_answers_numbers_and_cannot_cite_what_came_after_it():
    assert read(shown("[S1] [S2] [S3]", output="[S2]", seq=25)) == f"<2> <1> [S3] {NOT_OPENED}"


def test_while_a_reply_streams_a_citation_is_neither_raw_nor_a_link():
    draft = Draft("id")
    draft.write(0, "Dear [S1] & `a[S1]`.\n\nFree [S9, S2]")
    patch = draft.patch()
    page = BeautifulSoup(patch["settled"] + patch["tail"], "lxml")
    assert (read(page), len(page.select("span.citation"))) == ("Dear … & a[S1]. Free …", 2)


def test_what_the_user_gave_is_not_marked():
    assert read(shown("[S9] https://example.org", given=["Is [S9] example.org?"])) == "[S9] https://example.org"
