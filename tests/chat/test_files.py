"""The Files panel's views, and the same over REST."""

import io
import json
import zipfile
from subprocess import CompletedProcess

import docx
import openpyxl
import pytest
from asgiref.sync import async_to_sync
from bs4 import BeautifulSoup
from django.db import connection
from PIL import Image

from orchestration.adapters.documents import reader
from orchestration.attachments import previews
from orchestration.models import Attachment, Conversation
from orchestration.web.chat.transcript.outline import Block
from tests.chat.stored import pdf, picture


@pytest.fixture
def conversation(transactional_db, admin):
    return Conversation.objects.create(owner=admin, title="Sales: Q1")


@pytest.fixture
def put(conversation):
    def put(name, content, by="Ana"):
        file = Attachment(name=name, written_by=by)
        file.store([content.encode() if isinstance(content, str) else content])
        file.save()
        conversation.files.add(file)
        return file

    return put


@pytest.fixture
def client(client, admin):
    client.force_login(admin)
    client.defaults["HTTP_HOST"] = "localhost"
    return client


@pytest.fixture
def pane(client, conversation):
    def pane(file=None, rest=""):
        response = client.get(f"/conversations/{conversation.pk}/files/{f'{file.pk}/' if file else ''}{rest}")
        assert response.status_code == 200
        return BeautifulSoup(response.text, "lxml")

    return pane


def texts(page, selector):
    return [element.text.replace("\xa0", " ") for element in page.select(selector)]


def saved(document):
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def pixel(client, image):
    return Image.open(io.BytesIO(client.get(image["src"]).content)).getpixel((20, 20))


def test_the_list_has_the_current_version_of_each_name(put, pane):
    put("a.md", "One"), put("b.csv", "x", by=""), put("A.md", "Three", by="Ben")
    assert texts(pane(), "li a.cover-link, li p") == ["A.md", "Ben · 5 bytes · 2 versions", "b.csv", "You · 1 byte"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_long_table_is_cut_and_its_cells_are_as_written(put, pane, encoding):
    page = pane(put("a.csv", ("Città;Sum\r\n" + '"<b>é\r\nx";007,50\r\n' * 50_000).encode(encoding)))
    assert texts(page, "td")[:4] == ["Città", "Sum", "<b>é\nx", "007,50"]
    assert len(page.select("tr")) == 200
    assert "Cut to the first 200 rows." in page.text


def test_a_table_under_a_title_keeps_its_decimal_commas(put, pane):
    page = pane(put("a.csv", "Sales, 2026\n\nRegion;Sum\nNorth;1.200,50\nSouth;7,25\n"))
    assert list(filter(None, texts(page, "td.num"))) == ["Sum", "1.200,50", "7,25"]


@pytest.mark.parametrize("rest", ["", "pictures/page-1.jpeg"])
def test_a_conversation_that_is_deleted_while_its_file_is_drawn_is_not_found(
    put, client, conversation, monkeypatch, rest
):
    def delete(*_):
        Conversation.objects.all().delete()
        connection.close()
        return CompletedProcess([], 0)

    monkeypatch.setattr(reader, "run_module", delete)
    assert client.get(f"/conversations/{conversation.pk}/files/{put('a.pdf', pdf(1)).pk}/{rest}").status_code == 404


def test_a_workbook_shows_each_sheet(put, pane):
    book = openpyxl.Workbook()
    book.active.append(["North, east", 5])
    book.create_sheet("Costs").append(["Rent", 7.5])
    book["Costs"]["A1"].comment = openpyxl.comments.Comment("Late, again", "Ana")
    file = put("a.xlsx", saved(book))
    assert texts(pane(file), ".tabs a, td") == ["Sheet", "Costs", "North, east", "5"]
    assert texts(pane(file, "?sheet=2"), "td, table + p") == ["Rent", "7.5", "[Comment on A1: Late, again]"]


def test_a_pdf_shows_its_pages_as_pictures(put, pane, client):
    pages = pane(put("a.pdf", pdf(2))).select("img")
    assert [pixel(client, page) for page in pages] == [pytest.approx(c, abs=3) for c in ((255, 0, 0), (0, 0, 255))]
    assert client.get(pages[0]["src"].replace("page-1.jpeg", "original")).status_code == 404


def test_no_page_past_the_previews_last_is_drawn(put, client, conversation, monkeypatch):
    monkeypatch.setattr(previews, "MOST_PAGES", 1)
    file = put("a.pdf", pdf(2))
    assert client.get(f"/conversations/{conversation.pk}/files/{file.pk}/pictures/page-2.jpeg").status_code == 404


def test_a_word_document_shows_its_pictures_in_place(put, pane, client):
    document = docx.Document()
    document.add_heading("Sales")
    document.add_picture(io.BytesIO(picture()))
    document.add_paragraph("After")
    heading, image, after = pane(put("a.docx", saved(document))).select(".prose > *")
    assert (heading.name, heading.text, pixel(client, image.img), after.text) == ("h1", "Sales", (255, 0, 0), "After")


def test_markdown_shows_the_current_chart_and_code_is_highlighted_or_cut(put, pane):
    _, report, chart = put("c.png", picture()), put("a.md", "![Sales](c.png)"), put("c.png", picture())
    assert pane(report).img["src"] == chart.get_absolute_url()
    assert texts(pane(put("a.py", "import os")), ".hl-keyword") == ["import"]
    assert "Cut to the first 50,000 characters." in pane(put("a.log", "é" * 600_001)).text


def test_a_file_with_no_preview_says_why(put, pane):
    assert "It is corrupt" in pane(put("a.pdf", b"%PDF-1.7 \0\1")).text
    (gone := put("a.txt", "x")).erase()
    assert "no longer stored" in pane(gone).text


def test_rest_edits_compares_and_restores(put, api, conversation):
    files, first = f"/conversations/{conversation.pk}/files", put("a.md", "One\r\nTwo\r\n").pk
    second = api.create(f"{files}/{first}/edit", text="One\n2\n")["id"]
    assert api.get(f"/files/{second}").content == b"One\r\n2\r\n"
    assert api.post(f"{files}/{first}/edit", text="Stale").status_code == 409
    assert api.get(f"{files}/{second}/diff").json()["diff"].endswith(" One\n-Two\n+2\n")
    assert "first version" in api.get(f"{files}/{first}/diff").text
    third = api.create(f"{files}/{first}/restore")["id"]
    assert api.get(f"{files}/{third}/diff", since=first).json() == {"diff": ""}
    assert [each["id"] for each in api.get(f"{files}/{first}/versions").json()["items"]] == [first, second, third]
    assert [each["id"] for each in api.get(files).json()["items"]] == [third]


def test_a_file_is_reached_only_through_its_own_conversation(put, api, client, admin):
    other, file = Conversation.objects.create(owner=admin), put("a.md", "One")
    assert client.get(f"/conversations/{other.pk}/files/{file.pk}/").status_code == 404
    assert api.post(f"/conversations/{other.pk}/files/{file.pk}/restore").status_code == 404


def test_the_zip_has_the_current_files_under_names_that_unpack_anywhere(put, api, conversation):
    for name, content in [("a?.md", "Old"), ("a?.md", "New"), ("A*.md", "Other"), ("nul.txt", "N"), ("é.txt", "E")]:
        put(name, content)
    put(f"{'ש' * 190}.md", "Long")
    response = api.get(f"/conversations/{conversation.pk}/files.zip")

    async def content():
        return b"".join([piece async for piece in response])

    archive = zipfile.ZipFile(io.BytesIO(async_to_sync(content)()))
    unpacked = {name: archive.read(name) for name in archive.namelist()}
    assert unpacked.pop(f"{'ש' * 118}.md") == b"Long"
    assert unpacked == {"a_.md": b"New", "A_ (2).md": b"Other", "_nul.txt": b"N", "é.txt": b"E"}
    assert response["Content-Disposition"] == 'attachment; filename="sales-q1.zip"'


@pytest.mark.parametrize(
    ("tool", "arguments", "selector", "expected"),
    [
        ("run_python", {"code": "import os\n'<b>'"}, "code, .hl-keyword", ["import os\n'<b>'", "import"]),
        ("query_tables", {"sql": "SELECT a"}, ".hl-keyword", ["SELECT"]),
        ("edit_file", {"old_text": "a\nb", "new_text": "a\nc"}, ".diff > *", [" a", "-b", "+c"]),
        ("write_file", {"name": "a.docx", "content": "# A\n\n<b>"}, ".data", ["# A\n\n<b>"]),
        ("run_python", {"code": 5}, ".data", ['{\n  "code": 5\n}']),
    ],
)
def test_a_tool_call_shows_its_code_or_its_change(tool, arguments, selector, expected):
    block = Block("id", "blocks/tool", context={"tool": tool, "arguments": json.dumps(arguments)})
    assert texts(BeautifulSoup(block.html(), "lxml"), selector) == expected


def test_a_querys_result_is_a_table_and_its_remarks_stay_text():
    result = 'region,total\n"North,\neast",5.10\n(Only the first row. Group, or filter, for more.)\n\nMind, this.'
    context = {"tool": "query_tables", "arguments": "{}", "outcome": "ok", "result": result}
    page = BeautifulSoup(Block("id", "blocks/tool", context=context).html(), "lxml")
    assert texts(page, "td") == ["region", "total", "North,\neast", "5.10"]
    assert texts(page, "pre")[-1] == result[result.index("(") :]
