"""A conversation's files, as members and the user change them."""

import asyncio
import re
import threading
from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import Http404

from orchestration.attachments import attachments, workspace
from orchestration.conversations import callers
from orchestration.editing.errors import Conflict
from orchestration.models import Attachment, Conversation, Run
from orchestration.runtime.resources import workspace as run_workspace
from orchestration.runtime.worker.supervisor import supervisor
from tests.support.provider import Gate, calls, fails

pytestmark = pytest.mark.usefixtures("worker")

WRITER = {"name": "Ana", "tools": ["write_file"]}
DRAFT = calls("write_file", name="report.md", content="# Sales\n\nUp by 3%.\n\nMore soon.\n")


def change(old, new, name="report.md"):
    return calls("edit_file", name=name, old_text=old, new_text=new)


def at_once(first, second):
    return replace(first, tool_calls=first.tool_calls + second.tool_calls)


def chat_of(run):
    return Conversation.objects.get(pk=run["conversation_id"])


def texts(run):
    return {file.name: workspace.text_of(file) for file in workspace.current(chat_of(run))}


def test_a_writer_reopens_and_edits_its_report_and_a_teammate_with_no_tools_reads_it(api, provider):
    read = calls("read_attachment", name="report")
    provider.script(DRAFT, read, change("3%", "4%"), "Written.", read, "Fine.")
    run = api.ask(api.make_team(provider, "sequential", WRITER, "Ben"))
    assert run["ok"]
    assert provider.requests[2].last == "# Sales\n\nUp by 3%.\n\nMore soon.\n"
    assert "Ana saved “report.md”" in provider.requests[4].text
    assert "Up by 4%." in provider.requests[5].last
    first, second = workspace.versions(chat_of(run), Attachment(name="REPORT.md"))
    assert run["files"] == [{"id": second.pk, "name": "report.md"}]
    assert "-Up by 3%.\n+Up by 4%.\n" in workspace.diff(first, second)


def test_no_edit_is_lost_to_another_in_the_same_reply_or_by_a_member_beside_it(api, provider):
    def reply(request):
        if request.last.startswith("Saved"):
            return "Done."
        return at_once(change("a", "A"), change("b", "B")) if "You are Ana" in request.system else change("c", "C")

    provider.always(reply)
    team = api.make_team(provider, "concurrent", WRITER, WRITER | {"name": "Ben"})
    chat = Conversation.objects.get(pk=api.create("/conversations", team_id=team["id"])["id"])
    attachments.attach(api.user, chat, [SimpleUploadedFile("report.md", b"a\r\nb\r\nc\r\n")])
    assert texts(api.ask({"conversation_id": chat.pk})) == {"report.md": "A\r\nB\r\nC\r\n"}


def test_editing_asks_first_wherever_writing_does(api, provider):
    provider.script(change("a", "b"))
    run = api.ask(api.make_team(provider, "sequential", WRITER | {"asks_first": {"write_file": True}}))
    assert run["waiting_for"]["kind"] == "tool_approval"


def test_a_call_waits_behind_an_earlier_one_that_needs_approval(api, provider):
    provider.script(at_once(DRAFT, calls("read_attachment", name="report.md")), "Done.")
    run = api.ask(api.make_team(provider, "sequential", WRITER | {"asks_first": {"write_file": True}}))
    assert (run["waiting_for"]["kind"], api.events(run, "tool_completed")) == ("tool_approval", [])


def test_a_last_change_that_failed_is_a_shortfall(api, provider):
    provider.script(DRAFT, change("3%", "4%"), change("9%", "5%"), "I have made both changes.")
    [shortfall] = api.ask(api.make_team(provider, "sequential", WRITER))["shortfalls"]
    assert "could not use edit_file. Error: That passage is not in the file." in shortfall["text"]
    provider.script(change("9%", "5%"), DRAFT, "I have written it anew.")
    assert api.ask(api.make_team(provider, "sequential", WRITER))["ok"]


def test_a_fork_has_the_files_as_they_were_at_its_step(api, provider):
    provider.script(DRAFT, "Drafted.", change("3%", "4%"), calls("write_file", name="x.txt", content="x"), "Edited.")
    run = api.ask(api.make_team(provider, "sequential", WRITER, WRITER | {"name": "Ben"}))
    provider.script(change("3%", "9%"), "Edited otherwise.")
    fork = api.settled(api.create(f"/runs/{run['id']}/fork", after_seq=api.events(run, "turn_completed")[0]["seq"]))
    assert texts(fork) == {"report.md": "# Sales\n\nUp by 9%.\n\nMore soon.\n"}
    assert texts(run) == {"report.md": "# Sales\n\nUp by 4%.\n\nMore soon.\n", "x.txt": "x"}


def test_a_fork_of_a_fork_keeps_its_versions_when_its_sources_are_deleted(api, provider):
    def forked(run, turn):
        point = api.events(run, "turn_completed")[turn]["seq"]
        return api.settled(api.create(f"/runs/{run['id']}/fork", after_seq=point))

    provider.script(DRAFT, "Drafted.", change("3%", "4%"), "Edited.", "Read.")
    run = api.ask(api.make_team(provider, "sequential", WRITER, WRITER | {"name": "Ben"}, WRITER | {"name": "Cy"}))
    provider.script(change("3%", "9%"), "Edited.", change("9%", "7%"), "Edited again.")
    first = forked(run, 0)
    api.delete(f"/conversations/{run['conversation_id']}")
    provider.script("Read.")
    second = forked(first, 1)
    api.delete(f"/conversations/{first['conversation_id']}")
    assert texts(second) == {"report.md": "# Sales\n\nUp by 9%.\n\nMore soon.\n"}
    assert [each.path.exists() for each in Attachment.objects.all()] == [True, True]


def test_a_follow_up_has_the_files_as_its_run_left_them(api, provider):
    provider.script(DRAFT, "Drafted.", change("3%", "4%"), "Edited.", change("3%", "9%"), "Edited otherwise.")
    run = api.ask(api.make_team(provider, "sequential", WRITER))
    api.ask(run)
    task = callers.Task(text="Again", after=Run.objects.get(pk=run["id"]))
    follow_up = api.settled({"id": callers.start(api.user, chat_of(run).team, task).pk})
    assert texts(follow_up) == {"report.md": "# Sales\n\nUp by 9%.\n\nMore soon.\n"}


def test_a_call_that_is_cut_off_after_storing_its_file_is_repeated_on_the_earlier_version(api, provider, monkeypatch):
    stored = run_workspace._saved

    async def cut_off(*arguments):
        monkeypatch.undo()
        await stored(*arguments)
        next(iter(supervisor._runners.values())).interrupt()
        await asyncio.sleep(30)

    provider.script(DRAFT, "Drafted.")
    run = api.ask(api.make_team(provider, "sequential", WRITER))
    monkeypatch.setattr(run_workspace, "_saved", cut_off)
    provider.script(change("soon", "soon, and more"), "Edited.")
    run = api.ask(run)
    assert (run["ok"], texts(run)) == (True, {"report.md": "# Sales\n\nUp by 3%.\n\nMore soon, and more.\n"})
    assert (chat_of(run).files.count(), Attachment.objects.count()) == (2, 3)
    api.delete(f"/conversations/{run['conversation_id']}")
    assert not Attachment.objects.exists()


def test_the_user_edits_and_restores_and_the_team_is_told(api, user, provider):
    provider.script(DRAFT, "Drafted.")
    run = api.ask(api.make_team(provider, "sequential", WRITER))
    chat = chat_of(run)
    [draft] = workspace.current(chat)
    mine = workspace.edit(api.user, chat, draft, "Mine\r\n")
    assert workspace.edit(api.user, chat, draft, "Mine\r\n") == mine
    with pytest.raises(Conflict):
        workspace.edit(api.user, chat, draft, "From a stale tab")
    with pytest.raises(Http404):
        workspace.restore(user, chat, draft)
    provider.script(calls("read_attachment", name="report.md"), "Seen.")
    api.ask(run)
    assert "The user has since changed “report.md”" in provider.requests[-1].text
    assert provider.requests[-1].last.strip() == "Mine"
    assert workspace.restore(api.user, chat, draft) == workspace.restore(api.user, chat, draft)
    assert (texts(run)["report.md"], chat.files.count()) == (workspace.text_of(draft), 3)


def test_a_member_is_stopped_once_from_writing_over_what_the_user_saved_during_the_run(api, provider):
    gate, rewrite = Gate(), calls("write_file", name="Report.md", content="Hers")
    provider.script(DRAFT, rewrite.held(gate), rewrite, "Done.")
    team = api.make_team(provider, "sequential", WRITER)
    chat = Conversation.objects.get(pk=api.create("/conversations", team_id=team["id"])["id"])
    run = api.create(f"/conversations/{chat.pk}/messages", text="Go")
    assert gate.reached.wait(20)
    workspace.edit(api.user, chat, workspace.current(chat)[0], "Mine")
    gate.release()
    assert api.settled(run)["ok"]
    assert "the user has just changed “report.md”" in provider.requests[2].last
    assert [workspace.text_of(each) for each in Attachment.objects.all()][1:] == ["Mine", "Hers"]


def test_a_member_reads_the_source_of_a_version_that_the_user_restored(api, provider):
    page = calls("write_file", name="page.html", content="<html><body><h1>One</h1></body></html>")
    provider.script(page, change("One", "Two", "page.html"), "Done.", calls("read_attachment", name="page"), "Seen.")
    run = api.ask(api.make_team(provider, "sequential", WRITER))
    workspace.restore(api.user, chat_of(run), Attachment.objects.first())
    api.ask(run)
    assert "<h1>One</h1>" in provider.requests[-1].last


def test_a_call_that_is_cut_off_while_its_row_is_saved_leaves_no_row_without_a_file(api, provider, monkeypatch):
    keep = run_workspace._keep

    def cut_off(*arguments):
        monkeypatch.undo()
        keep(*arguments)
        [runner], ended = supervisor._runners.values(), threading.Event()
        soon = runner._outcome.get_loop().call_soon_threadsafe
        soon(runner._outcome.add_done_callback, lambda _: ended.set())
        soon(runner.interrupt)
        assert ended.wait(20)

    monkeypatch.setattr(run_workspace, "_keep", cut_off)
    provider.script(DRAFT, "Drafted.")
    assert api.ask(api.make_team(provider, "sequential", WRITER))["ok"]
    assert [each.path.exists() for each in Attachment.objects.all()] == [True, True]


def test_a_model_that_takes_no_tools_still_works_beside_a_writer(api, provider):
    provider.script(DRAFT, "Drafted.", fails(400, "gemma3 does not support tools"), "Fine.")
    run = api.ask(api.make_team(provider, "sequential", WRITER, "Ben"))
    assert (run["ok"], run["output"]) == (True, "Fine.")
    assert [request.tools for request in provider.requests[2:]] == [["read_attachment"], []]


def test_a_conversation_keeps_only_so_many_versions(api, provider, monkeypatch):
    monkeypatch.setattr(run_workspace, "MAX_WRITTEN_VERSIONS", 1)
    provider.script(DRAFT, change("3%", "4%"), "Done.")
    run = api.ask(api.make_team(provider, "sequential", WRITER))
    assert "keeps at most 1 versions" in run["shortfalls"][0]["text"]
    assert Attachment.objects.count() == 1


def test_a_member_that_keeps_sending_a_failed_call_is_told_and_then_stopped(api, provider):
    provider.always(change("a", "b"))
    run = api.ask(api.make_team(provider, "sequential", WRITER))
    assert ["has failed before" in request.last for request in provider.requests] == [False, False, True, True, True]
    assert "had already failed 4 times" in run["error"]


def test_a_link_to_a_draft_leads_a_program_to_the_runs_last_version(api, provider):
    def repeat_the_first_link(request):
        return re.search(r"\[a\.md\]\(/files/\d+/\)", request.text)[0]

    drafts = [calls("write_file", name=name, content=name) for name in ("a.md", "A.md")]
    provider.script(*drafts, repeat_the_first_link)
    run = api.ask(api.make_team(provider, "sequential", {"name": "Ana", "tools": ["write_file"]}))
    assert run["output"] == f"[a.md](/files/{run['files'][0]['id']}/)"
