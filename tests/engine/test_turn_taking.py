"""Sequential, Concurrent, Group Chat and Selector teams."""

import asyncio
from itertools import repeat

import pytest

from orchestration.engine.errors import ModelError
from orchestration.engine.spec import Member
from tests.support.replies import breaks_off, finishes, picks, says
from tests.support.stage import counter, play, team, whole

TYPES = ["sequential", "concurrent", "group_chat", "selector", "handoff", "magentic"]


async def test_each_sequential_member_speaks_once_and_sees_the_earlier_replies():
    result = await play(team("sequential", "Writer", "R&D / QA"), [says("Draft"), says("Review")])
    assert (result.speakers, result.outcome.output) == (["Writer", "R&D / QA"], "Review")
    [message] = result.requests[1].messages
    assert message.parts[:2] == ("The task", 'Your teammate Writer wrote:\n"""\nDraft\n"""')


async def test_routing_addresses_a_reply_without_changing_the_order():
    result = await play(team("sequential", Member(name="A", routes_to="C"), Member(name="B", routes_to="user"), "C"))
    assert [(turn.member, turn.to) for turn in result.events("turn_started")] == [
        ("A", "C"),
        ("B", "you"),
        ("C", "you"),
    ]
    assert "You write for C." in result.requests[0].system


async def test_a_members_own_system_message_comes_first_and_then_its_teammates():
    result = await play(
        team("sequential", Member(name="A", system_message="Be brief."), Member(name="B", role="Edits"))
    )
    assert result.requests[0].system.startswith("Be brief.")
    assert "- B: Edits" in result.requests[0].system


async def test_concurrent_replies_are_in_member_order_whatever_order_they_finish_in():
    last_has_spoken = asyncio.Event()

    async def slow(request):
        await last_has_spoken.wait()
        return says("first of the two")

    result = await play(
        team("concurrent", "A", "B"), {"A": [slow], "B": [lambda _: last_has_spoken.set() or says("2nd")]}
    )
    assert result.speakers == ["B", "A"]
    assert result.outcome.output == "## A\n\nfirst of the two\n\n## B\n\n2nd"
    assert all(request.messages[-1].text == "The task" for request in result.requests)


async def test_a_lone_concurrent_member_runs_as_in_sequential():
    assert (await play(team("concurrent", "A"), [says("Hi")])).outcome.output == "Hi"


async def test_failed_concurrent_members_leave_the_rest_and_can_be_retried_alone():
    failing = [*[breaks_off("half")] * 5, says("whole")]
    result = await play(team("concurrent", "A", "B", "C"), {"A": [says("a")], "B": failing, "C": failing})
    assert (result.ending, result.outcome.output) == (("completed", "partial"), "## A\n\na")

    await result.retry("B")
    assert (result.ending, result.outcome.output) == (("completed", "partial"), "## A\n\na\n\n## B\n\nwhole")
    assert [result.calls.count(name) for name in "ABC"] == [1, 6, 5]


async def test_a_concurrent_run_fails_when_everyone_does():
    result = await play(team("concurrent", "A", "B"), repeat(ModelError("setup", "Bad key.")))
    assert result.ending == ("failed", "error")
    assert "A could not" in result.outcome.error and "B could not" in result.outcome.error


@pytest.mark.parametrize(
    ("settings", "speakers"),
    [
        ({}, "ABC"),
        ({"max_rounds": 2}, "AB"),
        ({"max_rounds": 4}, "ABCA"),
        ({"interaction_mode": "autonomous"}, "ABCABC"),
    ],
)
async def test_group_chat_counts_turns(settings, speakers):
    assert (await play(team("group_chat", *"ABC", **settings))).speakers == list(speakers)


async def test_extra_turns_go_only_to_later_members_with_tools():
    members = ["A", "B", "C", Member(name="D", tools=["ask_user"]), Member(name="E", tools=["count"])]
    result = await play(team("group_chat", *members, tool_agent_extra_turns=True), tools=[counter()[0]])
    assert result.speakers == ["A", "B", "E"]


@pytest.mark.parametrize("members", ["A", "ABC"])
async def test_a_members_requests_grow_by_appending(members):
    result = await play(team("group_chat", *members, max_rounds=9))
    first, second, *_ = (request.messages for request in result.requests if request.caller == "A")
    assert second[: len(first)] == first


async def test_no_keyword_ends_a_run():
    result = await play(team("group_chat", "A", "B"), [says("DONE TERMINATE")], task="Say DONE when you agree")
    assert result.speakers == ["A", "B"]


@pytest.mark.parametrize("written", [" Coder\n", "coder", "**Coder**", '"Coder".'])
@pytest.mark.parametrize("reply", [picks, says])
async def test_the_coordinators_choice_is_read_despite_decoration(reply, written):
    result = await play(team("selector", "Critic", "Coder"), {"select": [reply(written)]})
    assert (result.calls, result.events("speaker_selected")[0].fallback) == (["select", "Coder", "select"], False)


@pytest.mark.parametrize("reply", [picks("Nobody"), says(""), says("{"), picks("a_")])
async def test_an_undecided_coordinator_falls_back_to_member_order(reply):
    result = await play(team("selector", "*a", "a.", max_rounds=3), {"select": repeat(reply)})
    assert (result.speakers, result.ending) == (["*a", "a.", "*a"], ("completed", "round_limit"))
    assert "could not decide" in result.notices


async def test_the_coordinator_cannot_finish_before_anyone_has_spoken():
    result = await play(team("selector", "A", "B"), {"select": repeat(finishes())})
    assert (result.speakers, result.ending) == (["A"], ("completed", "finished"))


async def test_a_member_named_done_may_speak_twice_running():
    result = await play(team("selector", "A", "Done"), {"select": [picks("Done"), says("Done")]})
    assert result.speakers == ["Done", "Done"]


async def test_a_selector_team_has_three_turns_a_member_by_default():
    assert len((await play(team("selector", "A", "B"), {"select": repeat(picks("A"))})).speakers) == 6


async def test_the_coordinator_sees_the_roster_the_task_and_only_recent_messages():
    crew = team("selector", Member(name="A", role="x" * 400, system_message="Private"), selector_max_history_messages=1)
    result = await play(crew, {"select": [picks("A"), picks("A")], "A": [says("older"), says("newer")]})
    seen = whole(result.requests[-1])
    assert "The task" in seen and "newer" in seen and "x" * 300 in seen
    assert "older" not in seen and "Private" not in seen and "x" * 301 not in seen


@pytest.mark.parametrize("team_type", TYPES)
async def test_everyone_remembers_the_earlier_answer(team_type):
    script = {"A": [says("Ten ideas")], "answer": [says("Ten ideas")]}
    first = await play(team(team_type, "A", "B", planning="thorough"), script, task="Give ideas")
    second = await first.next_message("Expand number 6")
    assert all("Give ideas" in whole(request) and "Ten ideas" in whole(request) for request in second.requests)


async def test_reasoning_is_shown_but_never_shared():
    result = await play(team("sequential", "A", "B"), [says("Hi", reasoning="secret")])
    assert result.events("turn_completed")[0].reasoning == "secret"
    assert "secret" not in whole(result.requests[1])


async def test_reasoning_before_a_tool_call_stays_in_the_turn():
    script = [says("", reasoning="First").and_calls("count"), says("Done", reasoning="Then")]
    result = await play(team("sequential", Member(name="A", tools=["count"])), script, tools=[counter()[0]])
    assert result.events("turn_completed")[0].reasoning == "First\n\nThen"
