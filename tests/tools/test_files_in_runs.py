import io
import re

from PIL import Image

from tests.support.provider import calls

from .chat import Chat, stored, upload
from .documents import sample

LOCKED = sample("locked.xlsx")
LOG = ("Nothing to report today.\n" * 2000 + "The boiler key hangs behind the clock.\n").encode()
FILE_TOOLS = ["search_attachments", "read_attachment"]


def picture():
    file = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(file, "bmp")
    return file.getvalue()


def test_short_files_go_in_whole_and_one_that_cannot_be_read_does_not_stop_the_run(site, provider):
    chat = Chat(site, provider)
    run = chat.send(files={"prices.csv": "café;3,50 €".encode("utf-16"), "dot.bmp": picture(), "pay.xlsx": LOCKED})
    [request] = provider.requests
    assert run["status"] == "completed"
    assert "café;3,50 €" in request.text
    assert request.images[0].startswith("data:image/png;base64,")
    assert request.tools == ["query_tables"]
    assert "“pay.xlsx” could not be read. It is encrypted." in request.text
    assert any("It is encrypted" in event["text"] for event in chat.events if event["type"] == "notice")


def test_lost_content_is_a_shortfall_and_a_logo_or_a_code_page_only_a_remark(site, provider):
    chat = Chat(site, provider)
    page = b'<p>Our prices</p><img src="logo.png" width="120" height="40">'
    assert chat.send(files={"people.csv": "Łukasz;Łódź".encode("cp1250"), "prices.html": page})["ok"]
    notices = " ".join(event["text"] for event in chat.events if event["type"] == "notice")
    for words in ("It was read as Windows-1250.", "Passed over: 1 small picture."):
        assert words in notices and words in provider.requests[-1].text
    run = chat.send(files={"deck.pptx": sample("deck.pptx")})
    assert run["shortfalls"] == [{"kind": "attachment", "text": "“deck.pptx”: Left out: 1 picture."}]
    assert "Left out: 1 picture." in provider.requests[-1].text

    [file] = upload(site.api, f"/teams/{chat.team}/files", {"lease.odt": sample("lease.odt")}).json()["items"]
    assert (file["left_out"], file["remark"]) == ("Left out: 1 picture.", "Passed over: 1 decorative picture.")
    for call in (calls("search_attachments", query="rent", name="lease"), calls("read_attachment", name="lease")):
        result = chat.result_of(call)
        assert "The rent is 750" in result and "Left out: 1 picture." in result


def test_a_long_file_brings_its_own_tools_for_the_rest_of_the_conversation(site, provider):
    chat = Chat(site, provider)
    found = chat.result_of(calls("search_attachments", query="boiler keys"), files={"log.txt": LOG})
    assert provider.requests[0].tools == FILE_TOOLS
    assert "boiler" not in provider.requests[0].text
    assert "behind the clock" in found
    offset = int(re.search(r"log.txt, offset (\d+)", found)[1])
    assert chat.result_of(calls("read_attachment", name="LOG", offset=offset)).count("behind the clock.") == 1
    assert "The files are:\n- log.txt" in chat.result_of(calls("read_attachment", name="diary.txt"))


def test_tools_see_no_other_conversations_files(site, provider):
    Chat(site, provider).attach({"log.txt": LOG})
    assert "No file is attached" in Chat(site, provider, FILE_TOOLS).result_of(calls("read_attachment", name="log.txt"))


def test_a_teams_reference_files_reach_every_member_and_an_agents_only_that_agent(site, provider):
    chat = Chat(site, provider, members=["Ana", "Ben"])
    upload(site.api, f"/teams/{chat.team}/files", {"policy.md": b"Refunds take ten days."})
    upload(site.api, f"/agents/{chat.agents[0]}/files", {"tips.md": b"Refunds need a receipt."})
    provider.script(calls("search_attachments", query="refund"), "Ana's answer.")
    bens = chat.result_of(calls("search_attachments", query="refund"))
    anas = provider.requests[1].last
    assert "policy.md, tips.md" in provider.requests[0].tool_specs[0]["description"]
    assert "ten days" in anas and "receipt" in anas
    assert "ten days" in bens and "receipt" not in bens


def test_each_name_has_one_current_file_and_every_file_can_be_read(site, provider):
    chat = Chat(site, provider, ["write_file"])
    upload(site.api, f"/teams/{chat.team}/files", {"Policé.md": b"Refunds took ten days."})
    upload(site.api, f"/teams/{chat.team}/files", {"police\u0301.md": b"Refunds take five days.", "faq.md": b"Team's"})
    upload(site.api, f"/agents/{chat.agents[0]}/files", {"faq.md": b"Agent's"})
    chat.attach({"FAQ.md": b"User's"})
    for content in ("Refunds, a draft", "Ana's"):
        chat.result_of(calls("write_file", name="faq.md", content=content))

    found = chat.result_of(calls("search_attachments", query="refunds"))
    assert ("five days" in found, "ten days" in found, "draft" in found) == (True, False, False)
    names = [line.removeprefix("- ") for line in chat.result_of(calls("read_attachment")).splitlines()[2:]]
    read = {name: chat.result_of(calls("read_attachment", name=name)) for name in names}
    assert {name: text.removeprefix(f"From {name}:\n").partition(" [S")[0] for name, text in read.items()} == {
        "faq (team).md": "Team's",
        "faq (agent).md": "Agent's",
        "faq.md": "Ana's",
    }


def test_a_teams_reference_files_work_inside_a_workflow(site, provider):
    chat = Chat(site, provider)
    upload(site.api, f"/teams/{chat.team}/files", {"policy.md": b"Refunds take ten days."})
    workflow = site.create("/workflows", name="Flow", nodes=[{"key": "desk", "kind": "team", "team_id": chat.team}])
    chat.id = site.create("/conversations", workflow_id=workflow["id"])["id"]
    read = chat.result_of(calls("read_attachment", name="policy.md"))
    assert read.startswith("From policy.md:\nRefunds take ten days. [S1]")


def test_a_written_file_can_be_made_to_wait_for_approval_and_can_then_be_downloaded(site, provider):
    chat = Chat(site, provider, ["write_file"], asks_first={"write_file": True})
    provider.script(calls("write_file", name="../plan [v2].md", content="# Draft"))
    assert chat.send()["status"] == "waiting"
    assert site.api.get(f"/conversations/{chat.id}/attachments").json()["count"] == 0
    chat.respond("approve", arguments={"name": "../plan [v2].md", "content": "# Final"})
    [file] = site.api.get(f"/conversations/{chat.id}/attachments").json()["items"]
    assert (file["name"], file["written_by"]) == ("plan [v2].md", "Ana")
    assert rf"[plan \[v2\].md](/files/{file['id']}/)" in provider.requests[-1].last
    assert site.api.get(f"/files/{file['id']}").text == "# Final"


def test_a_fork_keeps_its_files_after_the_source_is_deleted_and_takes_them_with_it(site, provider):
    before = stored(site)
    chat = Chat(site, provider, members=["Ana", "Ben"])
    chat.send(files={"log.txt": LOG, "dot.bmp": picture()})
    first_turn = next(event for event in chat.events if event["type"] == "turn_completed")
    fork = chat.settled(site.create(f"/runs/{chat.run['id']}/fork", after_seq=first_turn["seq"]))
    assert site.api.delete(f"/conversations/{chat.id}").status_code == 204
    chat.id = fork["conversation_id"]
    provider.script("Ana's answer.")
    assert "behind the clock" in chat.result_of(calls("search_attachments", query="boiler"))
    assert len(provider.requests[-1].images) == 1
    site.api.delete(f"/conversations/{chat.id}")
    assert stored(site) == before
