"""A sheet goes in and files come out, through each interface and its real client."""

import asyncio
import base64
import io
import json
import os

import pytest
from mcp import MCPError
from PIL import Image

from orchestration.adapters.exports.excel import workbook
from orchestration.api.mcp_files import LARGEST_RESOURCE
from orchestration.conversations.reports import report_on
from orchestration.management.terminal import files
from orchestration.models import Attachment, Conversation, Run
from tests.support.provider import calls, says

from .calling import make_team, mcp_client, openai_client, runs_of

WRITER = {"name": "Ana", "tools": ["write_file"]}
SHEET = workbook({"Sales": [["Region", "Sum"], ["Northland", "42"]]})
ENCODED = base64.b64encode(SHEET).decode()
TOTALS = "Region,Sum\nNorth,42\n"
ANSWER = "See [the totals](sandbox:/mnt/data/all_totals.csv) for more."


def writes(name="all_totals.csv"):
    return calls("write_file", name=name, content=TOTALS)


def address_of(site, run):
    return f"{site.url}/files/{run['files'][0]['id']}/"


def told(url):
    return f"See [the totals]({url}) for more.\n\n---\n\nFiles:\n- [all_totals.csv]({url})"


def add_file(conversation, run, name, content):
    file = Attachment(name=name)
    file.store([content])
    file.save()
    conversation.files.add(file)
    run.files.append({"id": file.pk, "name": name})
    return file


@pytest.mark.parametrize("kind", ["chat", "responses"])
def test_a_caller_of_a_model_sends_a_sheet_and_can_open_the_links_in_the_reply(site, provider, kind):
    model, client = str(make_team(site, provider, WRITER)["id"]), openai_client(site)
    provider.script(writes(), ANSWER)
    file = {"filename": "sales.xlsx", "file_data": f"data:application/octet-stream;base64,{ENCODED}"}
    if kind == "chat":
        content = [{"type": "text", "text": "Add up"}, {"type": "file", "file": file}]
        reply = client.chat.completions.create(model=model, messages=[{"role": "user", "content": content}])
        text = reply.choices[0].message.content
    else:
        content = [{"type": "input_text", "text": "Add up"}, {"type": "input_file", **file}]
        reply = client.responses.create(model=model, input=[{"role": "user", "content": content}])
        text = reply.output_text
    [run] = runs_of(site)
    url = address_of(site, run)
    assert "Northland" in provider.requests[0].text
    assert (text, reply.teamsite["files"], run["output"]) == (told(url), [run["files"][0] | {"url": url}], ANSWER)
    assert site.api.get(url).text == site.api.get(f"/files/{run['files'][0]['id']}").text == TOTALS


def test_a_live_stream_holds_back_a_link_until_its_address_is_known(site, provider):
    model = str(make_team(site, provider, WRITER, "Ben")["id"])
    provider.script(writes(), "Written.", says(ANSWER, pace=0.08))
    request = {"model": model, "messages": [{"role": "user", "content": "Go"}], "stream_options": {"live": True}}
    chunks = openai_client(site).chat.completions.create(**request, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == told(address_of(site, *runs_of(site)))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_tool_takes_files_and_its_result_links_to_resources_that_only_its_owner_reads(site, provider, mode):
    tool = f"team_{make_team(site, provider, WRITER, published=True)['id']}"
    provider.script(writes(), ANSWER)
    given = [{"name": "sales.xlsx", "content": ENCODED, "encoding": "base64"}, {"name": "a.txt", "content": "Southsea"}]
    other = await asyncio.to_thread(site.person, admin=True)
    async with mcp_client(site, mode=mode) as client, mcp_client(site, other.token) as stranger:
        wrong = await client.call_tool(tool, {"task": "Go", "files": [given[0] | {"content": "a,b"}]})
        text, link = (await client.call_tool(tool, {"task": "Add up", "files": given})).content
        [contents] = (await client.read_resource(link.uri)).contents
        with pytest.raises(MCPError, match="no such file"):
            await stranger.read_resource(link.uri)
    assert (wrong.is_error, wrong.content[0].text) == (True, "files: The content of “sales.xlsx” is not base64.")
    assert "Northland" in provider.requests[0].text and "Southsea" in provider.requests[0].text
    assert text.text == told(address_of(site, *runs_of(site)))
    assert (link.name, link.mime_type, link.size, contents.text) == ("all_totals.csv", "text/csv", len(TOTALS), TOTALS)


async def test_a_result_collected_later_shows_small_pictures_and_states_the_limit(site, provider, settings):
    tool = f"team_{make_team(site, provider, published=True)['id']}"
    provider.script("Done")
    Image.new("RGB", (9, 9)).save(small := io.BytesIO(), "PNG")
    contents = {
        "small.png": small.getvalue(),
        "large.png": small.getvalue() + os.urandom(2**21),
        "false.png": b"No picture",
        "huge.bin": bytes(LARGEST_RESOURCE + 1),
    }

    def add_files(pk):
        with site.database():
            run = Run.objects.get(pk=pk)
            for name, content in contents.items():
                add_file(run.conversation, run, name, content)
            run.save(update_fields=["files"])

    settings.MEDIA_ROOT = site.data_dir / "files"
    # In this mode, the server streams whatever it is not told to send whole.
    async with mcp_client(site, mode="legacy") as client:
        pk = (await client.call_tool(tool, {"task": "Go"})).structured_content["run_id"]
        await asyncio.to_thread(add_files, pk)
        _, picture, *links = (await client.call_tool(tool, {"task": "", "run_id": pk})).content
        [large] = (await client.read_resource(links[1].uri)).contents
        with pytest.raises(MCPError, match=rf"limit of 10 MB.*{site.url}/files/\d+/"):
            await client.read_resource(links[3].uri)
    assert (base64.b64decode(picture.data), picture.mime_type) == (contents["small.png"], "image/png")
    assert [link.name for link in links] == list(contents)
    assert base64.b64decode(large.blob) == contents["large.png"]


def test_the_command_takes_a_sheet_and_saves_what_the_team_wrote(site, provider, tmp_path):
    team = make_team(site, provider, WRITER)
    provider.script(writes(), ANSWER)
    (tmp_path / "sales.xlsx").write_bytes(SHEET)
    options = ("--attach", tmp_path / "sales.xlsx", "--json", "--user", site.user.name)
    done = site.command("run", team["id"], "Add up", *options)
    run = json.loads(done.stdout)
    saved = site.folder / f"teamsite-run-{run['id']}" / "all_totals.csv"
    assert "Northland" in provider.requests[0].text
    assert (run["ok"], run["files"][0]["path"], saved.read_text()) == (True, str(saved), TOTALS)
    assert f"Saved {saved}\n" in done.stderr


def test_a_file_that_the_command_cannot_save_is_a_failure(site, provider, tmp_path):
    team, folder = make_team(site, provider, WRITER), tmp_path / "out"

    def answer_once_the_folder_is_gone(request):
        folder.rmdir()
        return ANSWER

    provider.script(writes(), answer_once_the_folder_is_gone)
    options = ("--output-dir", folder, "--json", "--user", site.user.name)
    done = site.command("run", team["id"], "Go", *options, check=False)
    run = json.loads(done.stdout)
    assert (done.returncode, run["ok"], run["output"], run["files"][0]["path"]) == (1, False, ANSWER, None)
    assert f"was not saved: No such file or directory. Download it from {address_of(site, run)}" in done.stderr


def test_saving_overwrites_nothing_and_stays_in_its_folder(user, tmp_path):
    folder, outside = tmp_path / "out", tmp_path / "outside"
    files.prepare(folder)
    (folder / "mine.txt").write_text("Mine")
    (folder / "link.txt").symlink_to(outside)
    conversation, run = Conversation.objects.create(owner=user), Run(status="completed")
    names = {
        "mine.txt": "mine (2).txt",
        "link.txt": "link (2).txt",
        "../up.txt": "_.._up.txt",
        ".env": "_.env",
        "-rf": "_-rf",
        "con.txt": "_con.txt",
        "表" * 190 + ".csv": "表" * 78 + ".csv",
    }
    for name in names:
        add_file(conversation, run, name, name.encode())
    add_file(conversation, run, "gone.txt", b"").erase()
    *saved, gone = files.save(report_on(run, ""), folder)
    assert [file["path"] for file in saved] == [str(folder / name) for name in names.values()]
    assert [(folder / name).read_text() for name in names.values()] == list(names)
    assert ((folder / "mine.txt").read_text(), outside.exists()) == ("Mine", False)
    assert (gone["path"], bool(gone["error"]), (folder / "gone.txt").exists()) == (None, True, False)
    with pytest.raises(files.CommandError, match="cannot be saved in"):
        files.prepare(folder / "mine.txt")
