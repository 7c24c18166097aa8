"""An answer as Word and its tables as Excel or CSV, from the page and over REST."""

import io

import docx
import openpyxl
import pytest
from django.test import Client
from django.urls import reverse
from PIL import Image

from orchestration.conversations.addresses import settled_part, with_addresses
from orchestration.engine import events
from orchestration.models import Attachment, Conversation, Event, Run
from tests.chat.stored import TEAM
from tests.support.app import Api

ANA = {"key": "turn/1", "member": "Ana", "member_id": "Ana"}
TABLES = "| Région | Sum |\n|-|-|\n| =1+1 | **$1,200.50** |\n\n> | Code |\n> |-|\n> | 007 |"


def stored(conversation, name, width=96):
    Image.new("RGB", (width, 48)).save(picture := io.BytesIO(), "PNG")
    file = Attachment(name=name)
    file.store([picture.getvalue()])
    file.save()
    conversation.files.add(file)
    return file


def wrote(*files):
    return events.ToolCompleted(
        **ANA, turn="turn/1", tool="run_python", arguments="", result="", outcome="ok", files=[f.ref for f in files]
    )


def output(text, **fields):
    return events.Output(text=text, stop_reason="finished", **fields)


def ran(conversation, *story, status="completed"):
    files = {file.name: file.model_dump() for event in story for file in getattr(event, "files", ())}
    fields = {"stored_spec": TEAM.model_dump(mode="json"), "message": {}, "status": status, "files": [*files.values()]}
    run = Run.objects.create(conversation=conversation, owner=conversation.owner, **fields)
    for seq, event in enumerate(story, 1):
        data = event.model_dump(mode="json")
        Event.objects.create(conversation=conversation, run=run, seq=seq, type=event.type, data=data)
    return run


@pytest.fixture
def chat(transactional_db, user):
    return Conversation.objects.create(owner=user, title="Sales / 2026")


@pytest.fixture
def get(chat):
    client = Client(headers={"Host": "localhost"})
    client.force_login(chat.owner)
    return lambda name, *arguments: client.get(reverse(f"exports:{name}", args=[chat.pk, *arguments]))


def widths_and_text(response):
    document = docx.Document(io.BytesIO(response.content))
    widths = [round(shape.width.inches * 96) for shape in document.inline_shapes]
    return widths, [paragraph.text for paragraph in document.paragraphs if paragraph.text]


def test_the_word_file_has_the_runs_charts_and_shortfalls_and_no_other_conversations_file(chat, get):
    foreign = stored(Conversation.objects.create(owner=chat.owner), "foreign.png", 50)
    names = [("shown.png", 100), ("extra.png", 110), ("extra.png", 120), ("extra.svg", 1), ("sums.xlsx", 1)]
    files = [stored(chat, *each) for each in names]
    stored(chat, "uploaded.png", 60)
    text = f"![a](sandbox:/mnt/shown.png)\n\n![b](/files/{foreign.pk}/)\n\n[Sums](sums.xlsx)\n\n```\nopen"
    run = ran(chat, wrote(*files), output(text, shortfalls=[{"kind": "cut_off", "text": "It *broke* off."}]))
    response = get("word", 2)
    assert response["Content-Disposition"] == 'attachment; filename="sales-2026.docx"'
    expected = [
        f"[Picture left out: b, /files/{foreign.pk}/]",
        "Sums",
        "open",
        "This run fell short:",
        "It *broke* off.",
    ]
    assert widths_and_text(response) == ([100, 120], expected)
    assert widths_and_text(Api(chat.owner).get(f"/runs/{run.pk}/answer.docx")) == ([100, 120], expected)
    links = [
        link.address for each in docx.Document(io.BytesIO(response.content)).paragraphs for link in each.hyperlinks
    ]
    assert links == [f"http://localhost/files/{files[-1].pk}/"]


def test_a_turn_has_the_charts_up_to_it_and_says_if_it_was_stopped(chat, get):
    early, late = stored(chat, "early.png", 100), stored(chat, "late.png", 110)
    run = ran(chat, wrote(early), events.TurnCompleted(**ANA, text="So", partial=True), wrote(late), status="stopped")
    assert widths_and_text(get("word", 2)) == ([100], ["So", "This reply was stopped before its end."])
    assert [get("word", seq).status_code for seq in (1, 9, 10**30)] == [404] * 3
    refused = Api(chat.owner).get(f"/runs/{run.pk}/answer.docx")
    assert (refused.status_code, "is stopped" in refused.json()["detail"]) == (409, True)


def test_each_table_downloads_by_its_number(chat, get):
    run, api = ran(chat, output(TABLES)), Api(chat.owner)
    for response in (get("table", 1, 1, "xlsx"), api.get(f"/runs/{run.pk}/tables/1")):
        sheet = openpyxl.load_workbook(io.BytesIO(response.content)).active
        assert (list(sheet.values), sheet["A2"].data_type) == ([("Région", "Sum"), ("=1+1", 1200.5)], "s")
    assert get("table", 1, 1, "csv").text == '\ufeffRégion,Sum\r\n\'=1+1,"$1,200.50"\r\n'
    second = api.get(f"/runs/{run.pk}/tables/2", format="csv")
    assert (second.text, second["Content-Disposition"]) == (
        "\ufeffCode\r\n007\r\n",
        'attachment; filename="sales-2026-table-2.csv"',
    )
    assert [get("table", 1, *wrong).status_code for wrong in ((0, "csv"), (3, "csv"), (1, "pdf"))] == [404] * 3


def test_a_table_that_excel_cannot_hold_is_refused_with_the_limit(chat, get):
    run = ran(chat, output(f"| A |\n|-|\n| {'x' * 40_000} |"))
    for response in (get("table", 1, 1, "xlsx"), Api(chat.owner).get(f"/runs/{run.pk}/tables/1")):
        assert (response.status_code, "32,767" in response.text) == (422, True)


def test_a_link_in_an_answer_opens_with_its_owners_token_alone(chat, other_user):
    file = stored(chat, "chart.png")
    url = file.get_absolute_url()
    assert Api(chat.owner).client.get(url).content == file.path.read_bytes()
    # A proxy that signs people in may pass on a token of its own.
    (browser := Client(headers={"Host": "localhost", "Authorization": "Bearer of-a-proxy"})).force_login(chat.owner)
    assert browser.get(url).status_code == 200
    assert Api(other_user).client.get(url).status_code == 404
    assert Client(headers={"Host": "localhost", "Authorization": "Bearer wrong"}).get(url).status_code == 401
    assert Client(headers={"Host": "localhost"}).get(url)["Location"].endswith(f"?next={url}")


def test_links_to_files_get_whole_addresses_and_code_is_left_alone(chat):
    file, run = stored(chat, "my chart (2).png"), ran(chat)
    own = ["<my chart (2).png>", "my chart (2).png", "sandbox:/mnt/my%20chart%20(2).png", f"/files/{file.pk}/"]
    link = f"[x](/files/{file.pk}/)"
    others = f"[a](none.png) [b](https://a.example/files/{file.pk}/) `{link}`\n```\n{link}\n```\n"
    text = others + " ".join(f'![x]({target} "Title")' for target in own)
    whole = " ".join([f'![x](https://site.example/files/{file.pk}/ "Title")'] * 4)
    assert with_addresses(text, run, [file], "https://site.example") == others + whole
    defined = with_addresses("![x][1]\n\n[1]: <my chart (2).png>\n[2]: none.png", run, [file], "https://site.example")
    assert defined == f"![x][1]\n\n[1]: https://site.example/files/{file.pk}/\n[2]: none.png"


@pytest.mark.parametrize("kept", ["[a](", "[1]: ", "At /files/", "[a](https://a.example/files/2/) or /files/"])
def test_a_draft_is_settled_up_to_its_first_link_to_a_file(kept):
    assert settled_part(f"{kept}2/ and more") == kept
