"""Pauses, questions, steering, approval gates and budgets."""

import asyncio
from itertools import repeat

import pytest

from orchestration.engine.input_requests import UserMessage, reads_as_approval
from orchestration.engine.messages import ToolSpec
from orchestration.engine.ports import Tool
from orchestration.engine.spec import Member
from tests.support.replies import calls, hangs, ledger, opening, picks, says
from tests.support.stage import Play, ScriptedModel, counter, play, team, whole

TYPES = ["sequential", "concurrent", "group_chat", "selector", "handoff", "magentic"]


def in_which_a_speaks(team_type, steps, tools=(), member=None, **settings):
    a = Member(name="A", **member or {"tools": ["count", "ask_user"]})
    members = ["Lead", a] if team_type == "magentic" else [a, "B"]
    script = {"select": [picks("A")], "opening": [opening("A")], "A": steps}
    return Play(team(team_type, *members, **settings), script, tools=tools)


@pytest.mark.parametrize("team_type", TYPES)
async def test_a_question_waits_for_its_answer(team_type):
    result = await in_which_a_speaks(team_type, [calls("ask_user", question="Which colour?")]).go()
    assert (result.waiting_for.kind, result.waiting_for.prompt) == ("question", "Which colour?")
    await result.reply("Blue")
    assert [request for request in result.requests if request.caller == "A"][1].messages[-1].text == "Blue"
    assert result.ending == ("completed", "finished")


@pytest.mark.parametrize("team_type", TYPES)
async def test_once_the_automatic_responses_are_spent_the_team_waits(team_type):
    settings = {"on_input_needed": "auto_respond", "max_autonomous_responses": 2}
    result = await in_which_a_speaks(team_type, repeat(calls("ask_user", question="Well?")), **settings).go()
    assert (result.waiting_for.kind, len(result.events("input_answered"))) == ("question", 2)


async def test_teammates_hear_what_the_user_answered():
    result = await in_which_a_speaks("sequential", [calls("ask_user", question="Which colour?")]).go()
    assert "Blue" in whole((await result.reply("Blue")).requests[-1])


@pytest.mark.parametrize(
    ("team_type", "pauses"),
    [("sequential", 1), ("concurrent", 0), ("group_chat", 3), ("selector", 1), ("handoff", 1), ("magentic", 1)],
)
async def test_a_pause_comes_only_between_turns_and_guidance_reaches_the_next(team_type, pauses):
    script = {"select": [picks("A"), picks("B")], "opening": [opening("B")]}
    script["A"] = [calls("handoff_to_b")] if team_type == "handoff" else []
    result = await play(team(team_type, "A", "B", interaction_mode="collaborative"), script)
    for number in range(pauses):
        made = len(result.requests)
        await result.respond("continue", text=f"Guidance {number}")
        assert f"Guidance {number}" in whole(result.requests[made])
    assert result.ending == ("completed", "finished")


async def test_an_override_wins_over_the_mode():
    result = await play(team("group_chat", "A", "B", interaction_mode="collaborative", pause_between_turns=False))
    assert (result.speakers, result.outcome.status) == (["A", "B"], "completed")


@pytest.mark.parametrize("team_type", ["sequential", "group_chat", "selector", "handoff", "magentic"])
async def test_a_message_sent_during_a_turn_reaches_the_next_call(team_type):
    steps = []
    result = in_which_a_speaks(team_type, steps)
    steps.append(result.steer("In French", then=calls("handoff_to_b") if team_type == "handoff" else says("Hi")))
    await result.go()
    assert "In French" in whole(result.requests[result.calls.index("A") + 1])
    assert result.outcome.messages_read == 1


@pytest.mark.parametrize("team_type", TYPES)
async def test_a_gated_tool_runs_once_and_only_after_approval_in_any_mode(team_type):
    tool, seen = counter(has_effects=True)
    settings = {"interaction_mode": "autonomous", "auto_approve_plans": True}
    result = await in_which_a_speaks(team_type, [calls("count", n=1)], [tool], **settings).go()
    assert (result.waiting_for.arguments, seen) == ({"n": 1}, [])
    await (await result.respond("approve")).go()
    assert (seen, result.outcome.status) == ([{"n": 1}], "completed")


async def test_requests_open_together_are_each_answered_on_their_own():
    tool, seen = counter(has_effects=True)
    result = await in_which_a_speaks("sequential", [calls("count", n=1).and_calls("count", n=2)], [tool]).go()
    assert len(result.journal.open_requests) == 2
    await result.respond("approve", arguments={"n": 9})
    assert seen == [{"n": 9}]
    await result.respond("deny", text="Too many")
    edited, denied = result.requests[1].messages[-2:]
    assert '{"n": 9}' in edited.text and "Too many" in denied.text and seen == [{"n": 9}]


async def test_a_tool_can_be_allowed_for_the_rest_of_the_run():
    tool, seen = counter(has_effects=True)
    result = await in_which_a_speaks("sequential", [calls("count"), calls("count")], [tool]).go()
    await result.respond("approve", allow_for_run=True)
    assert (len(seen), result.outcome.status) == (2, "completed")


@pytest.mark.parametrize(("action", "runs"), [("approve", 2), ("deny", 1)])
async def test_a_call_with_effects_that_was_interrupted_is_not_repeated_blindly(action, runs):
    started = []

    async def crash_the_first_time(arguments):
        started.append(arguments)
        if len(started) == 1:
            running.cancel()
        await asyncio.sleep(0)
        return "Sent"

    tool = Tool(ToolSpec("send", "", {}), crash_the_first_time, has_effects=True)
    result = in_which_a_speaks(
        "sequential", [calls("send")], [tool], {"tools": ["send"], "asks_first": {"send": False}}
    )
    running = asyncio.create_task(result.go())
    await asyncio.wait([running])
    assert (await result.go()).waiting_for.uncertain
    await result.respond(action)
    assert (len(started), result.outcome.status) == (runs, "completed")


async def hang(arguments):
    await asyncio.Event().wait()


async def crash(arguments):
    raise KeyError("secret")


async def flood(arguments):
    return "x" * 150_000


@pytest.mark.parametrize(("run", "told"), [(hang, "no result within"), (crash, "KeyError"), (flood, "[Cut at 100,000")])
async def test_a_tool_that_misbehaves_gives_a_result_and_not_a_dead_run(run, told):
    tool = Tool(ToolSpec("count", "", {}), run, timeout=0.01)
    result = await in_which_a_speaks("sequential", [calls("count")], [tool]).go()
    heard = result.requests[1].messages[-1].text
    assert told in heard and "secret" not in heard and len(heard) < 100_100
    assert result.outcome.status == "completed"


async def test_a_budget_pauses_before_the_next_call_and_allows_as_much_again():
    result = await play(team("group_chat", "A", "B", max_rounds=9, max_model_calls=2))
    assert (result.waiting_for.kind, len(result.calls)) == ("budget", 2)
    await result.respond("continue")
    assert len(result.calls) == 4
    await result.respond("wrap_up")
    assert (result.ending, result.outcome.output, len(result.calls)) == (("completed", "budget"), "B #4", 4)


async def test_parallel_turns_cannot_pass_the_budget_together():
    result = await play(team("concurrent", *"ABCD", max_model_calls=2))
    assert (len(result.calls), len(result.journal.open_requests)) == (2, 1)
    assert (await result.respond("wrap_up")).outcome.output.count("##") == 2


async def test_a_magentic_lead_wraps_up_with_one_last_answer():
    script = {"opening": [opening("A")], "ledger": repeat(ledger("A"))}
    result = await (await play(team("magentic", "Lead", "A", max_model_calls=3), script)).respond("wrap_up")
    assert (result.calls, result.ending) == (["opening", "A", "ledger", "answer"], ("completed", "budget"))


@pytest.mark.parametrize("usage", [(1, 5), None])
async def test_max_cost_pauses_even_when_usage_goes_unreported(usage):
    model = ScriptedModel(repeat(says("x" * 15, usage=usage)), price=0.1)
    result = await play(team("group_chat", "A", max_rounds=9, max_cost=1), model=model)
    assert ("Max Cost" in result.waiting_for.prompt, len(result.calls)) == (True, 2)
    assert result.journal.calls[0].usage.cost_known == bool(usage)
    assert len((await result.respond("continue")).calls) == 4


async def test_max_cost_refuses_to_start_without_a_price():
    result = await play(team("sequential", "A", max_cost=1))
    assert (result.ending, result.calls) == (("failed", "error"), [])
    assert "Enter its prices" in result.outcome.error


async def test_stop_keeps_the_partial_reply_and_retry_takes_the_turn_again():
    result = Play(team("sequential", "A", "B"), {"B": [hangs("Half"), says("Whole")]})
    result.journal.draft = lambda key, field, offset, text: text == "Half" and result.execution.stop()
    await result.go()
    assert (result.ending, result.outcome.output) == (("stopped", "user"), "Half")
    assert result.events("turn_completed")[-1].partial
    assert ((await result.retry()).outcome.output, result.calls) == ("Whole", ["A", "B", "B"])


async def test_guidance_that_names_a_member_makes_the_coordinator_choose_again():
    script = {"select": [picks("Ana"), picks("Cy"), picks("Ben")]}
    result = await play(team("selector", "Ana", "Ben", "Cy", pause_between_turns=True), script)
    assert (await result.reply("Let Ben go next")).speakers == ["Ana", "Ben"]


async def test_a_message_sent_during_quick_planning_reaches_the_lead_before_it_delegates():
    steps = []
    result = Play(team("magentic", "Lead", "A", "B"), {"opening": steps, "ledger": [ledger("B")]})
    steps.append(result.steer("Use only B", then=opening("A")))
    assert (await result.go()).calls == ["opening", "ledger", "B", "ledger", "answer"]


async def test_allowing_a_tool_for_the_run_opens_it_for_that_member_alone():
    tool, seen = counter(has_effects=True)
    crew = team("sequential", *(Member(name=name, tools=["count"]) for name in "AB"))
    result = await play(crew, {"A": [calls("count"), calls("count")], "B": [calls("count")]}, tools=[tool])
    await result.respond("approve", allow_for_run=True)
    assert (len(seen), result.waiting_for.member) == (2, "B")


@pytest.mark.parametrize("team_type", ["sequential", "concurrent", "group_chat", "selector", "handoff", "magentic"])
async def test_a_message_sent_before_wrapping_up_reaches_one_last_turn(team_type):
    crew = team(team_type, "A", "B", "C", max_model_calls=2, on_input_needed="auto_respond")
    script = {"select": [picks("A")] * 3, "opening": [opening("B")]}
    result = await play(crew, script)
    assert result.waiting_for.kind == "budget"
    result.journal.sent.append(UserMessage(text="Just the list, please"))
    await result.respond("wrap_up")
    assert (result.ending, len(result.requests), result.outcome.messages_read) == (("completed", "budget"), 3, 1)
    assert "Just the list, please" in whole(result.requests[-1])
    assert result.events("turn_completed")[-1].text in result.outcome.output
    assert len((await result.go()).requests) == 3


@pytest.mark.parametrize(
    ("text", "agrees"),
    [
        *((text, True) for text in ("y", "All right", "Let’s go!", "that's fine", "plan approved", "👍🏽")),
        *((text, True) for text in ("go ahead with the plan", "no changes", "Confirmed.", "ship it", "works for me")),
        *((text, False) for text in ("no", "not fine", "start with legal", "ok then skip it", "go with plan B")),
    ],
)
def test_only_plain_agreement_approves(text, agrees):
    assert reads_as_approval(text) is agrees


async def test_a_tool_result_that_the_model_wrote_itself_is_a_call_but_a_real_one_may_be_quoted():
    tool, seen = counter()
    shown = 'It is 7.\n\nThe call count {"n": 3} returned:\n"""\n%s\n"""'
    crew = team("sequential", Member(name="Ana", tools=["count"]))
    result = await play(crew, [says(shown % 7), says(shown % "Counted 3")], tools=[tool])
    assert (seen, result.outcome.output) == ([{"n": 3}], shown % "Counted 3")
    assert "It is 7" not in whole(result.requests[-1])
