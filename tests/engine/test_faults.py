from itertools import repeat

import pytest

from orchestration.engine.errors import ModelError
from orchestration.engine.prompt import size_of
from orchestration.engine.spec import Member
from tests.support.replies import calls, ledger, opening, picks, says
from tests.support.stage import ScriptedModel, counter, play, team, whole


async def test_a_passing_fault_waits_visibly_for_as_long_as_it_is_told():
    result = await play(team("sequential", "A"), [ModelError("passing", "Slow down.", retry_after=7), says("Hi")])
    assert (result.outcome.output, result.slept) == ("Hi", [7])
    assert "Slow down. Trying again in 7 s" in result.notices
    assert [call.usage.tokens_known for call in result.journal.calls] == [True, True]


async def test_an_empty_reply_is_never_a_silent_success():
    result = await play(team("sequential", "A"), repeat(says(" ")))
    assert (result.ending, len(result.calls)) == (("failed", "error"), 5)
    assert "empty" in result.outcome.error


async def test_a_reply_cut_off_at_the_token_limit_says_so():
    result = await play(team("sequential", "A"), [says("Half", finish="length")])
    assert "cut off" in result.notices


async def test_a_failure_names_the_member_the_configuration_and_the_remedy_and_retry_goes_on_from_it():
    result = await play(team("sequential", "A", "B"), {"B": [ModelError("setup", "Wrong key.", "Enter it again.")]})
    assert result.outcome.error == "B could not get a reply from “Mock”. Wrong key. Enter it again."
    assert ((await result.retry()).calls, result.outcome.status) == (["A", "B", "B"], "completed")


@pytest.mark.parametrize(("kind", "status"), [("passing", "completed"), ("setup", "completed"), ("refused", "failed")])
async def test_a_fallback_takes_over_except_from_a_refusal(kind, status):
    model = ScriptedModel(repeat(ModelError(kind, "No.")), fallback=ScriptedModel([says("Hi")], name="Spare"))
    result = await play(team("sequential", "A"), model=model)
    assert (result.outcome.status, "Spare" in result.notices) == (status, status == "completed")


def within(limit, step):
    return repeat(lambda request: ModelError("overflow", "Too long.") if size_of(request) > limit else step(request))


@pytest.mark.parametrize("team_type", ["sequential", "group_chat", "selector", "magentic"])
async def test_an_overflow_leaves_out_old_turns_keeps_the_task_and_tells_the_user(team_type):
    def step(request):
        routing = {"select": picks("B"), "opening": opening("B"), "ledger": ledger("B", done=len(request.spoken) > 1)}
        return routing.get(request.purpose, says("word " * 1000))

    result = await play(team(team_type, "A", "B", max_rounds=3), within(4000, step), task="Keep this task")
    again = await result.next_message("And this one", within(4000, step))
    assert (result.outcome.status, again.outcome.status) == ("completed", "completed")
    assert "outgrew the context" in result.notices
    assert all("Keep this task" in whole(request) for request in result.requests)
    assert all("And this one" in whole(request) for request in again.requests)


async def test_an_overflow_never_splits_a_tool_call_from_its_result():
    steps = iter([*(calls("count", n=n, padding="x" * 900) for n in range(1, 5)), says("Done")])
    crew = team("sequential", Member(name="A", tools=["count"]))
    result = await play(crew, within(2500, lambda request: next(steps)), tools=[counter()[0]])
    assert (result.outcome.output, result.requests[-1].messages[-1].text) == ("Done", "Counted 4")


async def test_a_task_that_alone_overflows_fails_at_once():
    result = await play(team("sequential", "A"), within(100, says), task="x" * 200)
    assert (result.ending, len(result.calls)) == (("failed", "error"), 1)


async def test_text_that_no_database_could_store_is_mended():
    result = await play(team("sequential", "A"), [says("a\0b \ud83d\ude00 \ud800")])
    assert result.outcome.output == "ab 😀 \ufffd"


async def test_after_an_overflow_the_lead_still_has_its_plan_and_some_of_each_finding():
    def step(request):
        routing = {"opening": opening("B", plan="The plan", parallel={"C": "Go"}), "ledger": ledger(done=True)}
        return routing.get(request.purpose, says(f"From {request.caller}. " + "word " * 1000))

    result = await play(team("magentic", "A", "B", "C"), within(4000, step))
    assert all(part in whole(result.requests[-1]) for part in ("The plan", "From B", "From C"))
