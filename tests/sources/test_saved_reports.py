"""A report that a member saves stands alone."""

import io

import docx

from tests.integrations.calling import ask, make_team
from tests.support.provider import calls

from .handbook import handbook

MARK = "**(not opened by the team)**"
REPORT = "It is $25 [S1], or free [S9].\n\nSee https://made.example/up.\n\nOr https://given.example/a.\n"
WRITER = {"name": "Ana", "tools": ["write_file"]}


def files_of(site, run):
    return {each["name"]: site.api.get(f"/files/{each['id']}").content for each in run["files"]}


def test_it_lists_its_sources_and_keeps_its_marks_through_reading_and_editing(site, provider):
    team = make_team(site, provider, WRITER, knowledge_base_ids=[handbook(site, site.user)["id"]])
    provider.script(
        *(calls("write_file", name=name, content=REPORT) for name in ("a.md", "a.docx", "a.py")),
        calls("edit_file", name="a.md", old_text="[S9].\n\nSee", new_text="[S9].\n\nRead"),
        calls("read_attachment", name="a.docx"),
        calls("edit_file", name="a.docx", old_text=f", or free [S9] {MARK}", new_text=""),
        "Done: https://made.example/up",
    )
    run = ask(site, team, "What fee is kept from a refund? See given.example/a")
    files, passage = files_of(site, run), f"{site.url}/conversations/{run['conversation_id']}/sources/S1/"

    assert files["a.md"].decode() == (
        f"It is $25 [S1], or free [S9] {MARK}.\n\nRead https://made.example/up {MARK}.\n\n"
        f"Or https://given.example/a.\n\n**Sources:**\n\n- [S1] [terms.pdf, Page 2](<{passage}>)\n"
    )
    assert [each.text for each in docx.Document(io.BytesIO(files["a.docx"])).paragraphs] == [
        "It is $25 [S1].",
        "See https://made.example/up (not opened by the team).",
        "Or https://given.example/a.",
        "Sources:",
        "[S1] terms.pdf, Page 2",
    ]
    assert files["a.py"].decode() == REPORT
    assert [each["text"] for each in run["unopened"]] == ["https://made.example/up"]


def test_where_nothing_was_looked_up_a_file_stays_as_written(site, provider):
    provider.script(calls("write_file", name="README.md", content="Get https://nodejs.example/"), "Done.")
    assert files_of(site, ask(site, make_team(site, provider, WRITER))) == {"README.md": b"Get https://nodejs.example/"}
