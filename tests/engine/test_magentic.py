import asyncio
import json
from dataclasses import replace
from itertools import pairwise, repeat

import pytest

from orchestration.engine.errors import ModelError
from orchestration.engine.ports import Attached
from orchestration.engine.spec import Member
from tests.support.replies import breaks_off, hangs, ledger, opening, says, says_json
from tests.support.stage import Play, play, team, whole


def crew(**settings):
    return team("magentic", Member(name="Lead", system_message="Lead well."), "A", "B", "C", **settings)


def thorough(**settings):
    return crew(planning="thorough", **settings)


def changed(step, **fields):
    return says_json({name: value for name, value in (json.loads(step.text) | fields).items() if value is not None})


async def test_quick_planning_does_three_independent_steps_in_four_calls_in_series():
    result = await play(crew(), {"opening": [opening("A", parallel={"B": "Do b", "C": "Do c"})]})
    assert result.calls == ["opening", "A", "B", "C", "ledger", "answer"]
    assert {turn.group for turn in result.events("turn_started")[:3]} == {"round/1/work"}
    assert "Do b" in whole(result.requests[2]) and "Do c" not in whole(result.requests[2])
    assert all(request.system.startswith("Lead well.") for request in result.requests if request.caller == "Lead")


async def test_parallel_assignments_are_capped_and_a_worker_gets_all_of_its_own_at_once():
    script = {"opening": [opening("B", parallel={"b": "Again", "Ghost": "x", "C": "Do c", "A": "Do a"})]}
    result = await play(crew(max_parallel_workers=2), script)
    assert [event.member for event in result.events("request_sent")] == ["B", "C"]
    assert result.events("request_sent")[0].instruction == "Do your part.\nAgain"
    assert "Ghost" in result.notices


async def test_an_unusable_opening_carries_on_the_thorough_way():
    assert (await play(crew(), {"opening": [says("Sure!")]})).calls == ["opening", "facts", "plan", "ledger", "answer"]


async def test_the_facts_and_the_plan_stream_out_of_the_opening():
    result = Play(crew(), {"opening": [opening("A", facts='Un "fait" établi', plan="- one two")]})
    drafts = []
    result.journal.draft = lambda key, field, offset, text: drafts.append((field, text))
    await result.go()
    assert [text for field, text in drafts if field == "plan"] == ["-", " one", " two"]
    assert "".join(text for field, text in drafts if field == "facts") == 'Un "fait" établi'


async def test_the_final_answer_starts_while_the_ledger_is_still_streaming():
    result = Play(
        thorough(), {"ledger": [hangs('{"is_request_satisfied": {"reason": "Done", "answer": true}, "is_in')]}
    )
    answered = asyncio.Event()
    result.journal.on_event = lambda event: event.type == "turn_completed" and answered.set()
    running = asyncio.create_task(result.go())
    await asyncio.wait_for(answered.wait(), 5)
    assert "round/1/satisfied" in result.journal.steps and not result.events("progress_ledger_updated")
    running.cancel()


async def test_a_ledger_that_breaks_off_after_saying_satisfied_still_finishes():
    script = {"ledger": [breaks_off('{"is_request_satisfied": {"reason": "Done", "answer": true}, "is_in')]}
    result = await play(thorough(), script)
    assert (result.calls, result.ending) == (["facts", "plan", "ledger", "answer"], ("completed", "finished"))
    assert result.events("progress_ledger_updated")[0].ledger.is_request_satisfied.reason == "Done"


@pytest.mark.parametrize(
    "reply",
    [
        says(f"Here {{it}} is:\n```json\n{ledger('B').text}\n```"),
        says(ledger("B").text.replace("false", "False").replace('"', "'")),
        changed(ledger("B"), is_request_satisfied={"reason": "", "answer": "false"}, parallel_assignments=None),
        changed(ledger(" **b** "), is_in_loop=False),
    ],
)
async def test_what_is_unambiguous_is_read_at_the_first_attempt(reply):
    assert (await play(thorough(), {"ledger": [reply]})).calls[2:4] == ["ledger", "B"]


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (changed(ledger("B"), next_speaker=None), "next_speaker had no answer"),
        (says('{"is_request_satisfied": {"answer": tru'), "neither true nor false"),
        (replace(ledger("B"), text=ledger("B").text[:-40], finish="length"), "cut off"),
        (says(""), "no JSON object"),
    ],
)
async def test_an_unreadable_ledger_is_asked_for_again_with_what_was_wrong(reply, problem):
    result = await play(thorough(), {"ledger": [reply]})
    assert result.calls[2:] == ["ledger", "ledger", "answer"]
    assert problem in result.requests[3].messages[-1].text and result.slept


@pytest.mark.parametrize(
    "reply", [ledger("none", done=True), ledger("B", done=True), says_json({"is_request_satisfied": True})]
)
async def test_a_satisfied_ledger_needs_no_speaker(reply):
    result = await play(thorough(), {"ledger": [reply]})
    assert (result.calls[2:], result.notices) == (["ledger", "answer"], "")


async def test_a_reset_wipes_the_working_history_but_the_lead_first_sees_what_went_wrong():
    script = {"ledger": [ledger("A"), ledger("A", stalled=True), ledger("A")], "A": [says("Dead end")]}
    result = await play(thorough(max_stall_count=0), script)
    assert result.calls[4:9] == ["ledger", "facts", "plan", "ledger", "A"]
    assert ["Dead end" in whole(request) for request in result.requests[4:9]] == [True, True, True, False, False]


async def test_a_team_that_never_progresses_ends_with_its_finding():
    result = await play(thorough(), {"ledger": repeat(ledger("A", stalled=True)), "A": repeat(says("No matches"))})
    assert (result.ending, len(result.events("replanned"))) == (("completed", "reset_limit"), 3)
    assert "No matches" in whole(result.requests[-1]) and "what is missing" in whole(result.requests[-1])


async def test_every_ledger_call_carries_the_leads_own_system_message():
    result = await play(thorough(), {"ledger": [ledger("A")]})
    assert ["Lead well." in request.system for request in result.requests if request.purpose == "ledger"] == [True] * 2


async def test_a_ledger_that_stays_unreadable_leads_to_a_new_plan_with_a_notice():
    result = await play(thorough(), {"ledger": [changed(ledger("B"), next_speaker=None)] * 3})
    assert result.calls[2:] == ["ledger", "ledger", "ledger", "facts", "plan", "ledger", "answer"]
    assert "ledger" in result.notices


async def test_a_worker_sees_the_task_the_ledger_earlier_replies_and_its_instruction():
    script = {"opening": [opening("A", facts="F1", plan="P1")], "A": [says("R1")], "ledger": [ledger("B", "I2")]}
    request = (await play(crew(), script)).requests[3]
    assert request.caller == "B" and all(part in whole(request) for part in ("The task", "F1", "P1", "R1", "I2"))


async def test_the_leads_requests_grow_by_appending():
    result = await play(crew(), {"opening": [opening("A")], "ledger": [ledger("B"), ledger("A", parallel={"C": "c"})]})
    ledgers = [request.messages for request in result.requests if request.purpose == "ledger"]
    assert len(ledgers) == 3 and all(later[: len(earlier)] == earlier for earlier, later in pairwise(ledgers))


async def test_a_workers_failure_goes_to_the_lead_unless_only_a_person_can_mend_it():
    result = await play(crew(), {"opening": [opening("A")], "A": [ModelError("refused", "Filtered.")]})
    assert result.ending == ("completed", "finished") and "Filtered." in whole(result.requests[-1])

    result = await play(crew(), {"opening": [opening("A")], "A": [ModelError("setup", "Wrong key.")]})
    assert result.ending == ("failed", "error")
    assert (await result.retry()).calls == ["opening", "A", "A", "ledger", "answer"]


async def test_a_lead_alone_does_the_task_in_one_turn():
    assert (await play(team("magentic", "Lead", enable_plan_review=True))).calls == ["Lead"]


async def test_later_runs_see_the_findings_and_the_answer_but_no_ledger():
    first = await play(crew(), {"opening": [opening("A")], "A": [says("Found")], "answer": [says("Answer")]})
    assert [entry.text for entry in first.outcome.memory] == ["The task", "Found", "Answer"]


async def test_a_quick_lead_that_planned_work_is_not_taken_at_its_word_before_any_is_done():
    result = await play(crew(), {"opening": [opening("", plan="- Ask C for the price\n- B checks it", done=True)]})
    assert result.calls == ["opening", "C", "ledger", "answer"]
    assert not result.events("progress_ledger_updated")[0].ledger.satisfied


async def test_nor_after_its_plan_was_revised():
    result = await play(crew(enable_plan_review=True), {"opening": [opening("B")], "plan": [says("- Ask C")]})
    await (await result.reply("Ask someone else")).reply("ok")
    assert result.calls[3:] == ["ledger", "C", "ledger", "answer"]


async def test_a_greeting_is_answered_at_once():
    result = await play(crew(), {"opening": [opening(None, plan="- Reply directly", done=True)]}, task="Hello")
    assert (result.calls, result.outcome.ok) == (["opening", "answer"], True)


async def test_a_lead_gives_up_only_after_a_last_call_to_the_other_workers_and_that_is_a_shortfall():
    result = await play(crew(), {"opening": [opening("B")], "ledger": repeat(ledger(None))})
    assert result.calls == ["opening", "B", "ledger", "A", "C", "ledger", "answer"]
    assert (result.ending, result.shortfalls) == (("completed", "finished"), ["unanswered"])


async def test_that_last_call_reaches_a_worker_who_spoke_before_the_latest_finding():
    script = {"opening": [opening("A")], "ledger": [ledger("B"), ledger(None)], "B": [says("It is on basalt")]}
    result = await play(crew(), script)
    assert result.calls == ["opening", "A", "ledger", "B", "ledger", "A", "C", "ledger", "answer"]
    assert "It is on basalt" in whole(result.requests[5]) and result.outcome.ok


async def test_the_schema_offers_nobody_only_after_some_tries():
    result = await play(team("magentic", "Lead", "A", "B"), {"opening": [opening("A")], "ledger": [ledger("B")]})
    assert ['"null"' in json.dumps(each.schema.schema) for each in result.requests if each.schema] == [
        False,
        False,
        True,
    ]


async def test_a_worker_who_only_repeats_itself_is_not_offered_for_the_next_step():
    script = {"opening": [opening("A")], "ledger": [ledger("A"), ledger("B")], "A": repeat(says("No matches"))}
    requests = [request for request in (await play(crew(), script)).requests if request.purpose == "ledger"]
    assert ['"A"' in json.dumps(request.schema.schema) for request in requests] == [True, False, True]
    assert "A has only repeated" in requests[1].messages[-1].text


async def test_the_final_answer_is_asked_for_without_a_word_about_ledgers():
    result = await play(crew(), {"opening": [opening("A", facts="A guess")], "A": [says("Found")]})
    request = whole(result.requests[-1])
    assert "Found" in request and not any(word in request for word in ("ledger", "is_request_satisfied", "A guess"))


@pytest.mark.parametrize(
    "reply",
    [ledger(done=True), opening("A"), says("**is_request_satisfied:** true"), says('<tool_call>{"name": "search"}')],
)
async def test_a_ledger_or_a_tool_call_is_never_the_final_answer(reply):
    result = await play(crew(), {"opening": [opening("A")], "answer": [reply, says("Plain words")]})
    assert result.outcome.output == "Plain words" and "for a person to read" in result.requests[-1].messages[-1].text

    result = await play(crew(), {"opening": [opening("A")], "answer": repeat(reply)})
    assert (result.ending, result.outcome.output) == (("failed", "error"), "")


@pytest.mark.parametrize("reply", ["approve", "Yes!", " OK. ", "", "Approved", "Looks good, go ahead. Thanks!", "👍"])
async def test_a_plan_is_approved_by_a_plain_yes(reply):
    result = await play(crew(enable_plan_review=True, interaction_mode="autonomous"), {"opening": [opening("A")]})
    assert (result.waiting_for.kind, result.calls) == ("plan_review", ["opening"])
    assert (await result.reply(reply)).calls == ["opening", "A", "ledger", "answer"]


@pytest.mark.parametrize("reply", ["looks good but shorter", "not good", "ok, no", "thanks", "goods", "go back"])
async def test_any_other_word_asks_for_a_revision(reply):
    result = await (await play(crew(enable_plan_review=True), {"opening": [opening("A")]})).reply(reply)
    assert result.calls == ["opening", "facts", "plan"]


async def test_a_revision_rewrites_the_plan_and_discards_the_ledger_made_for_the_old_one():
    result = await play(
        crew(enable_plan_review=True, max_round_count=1), {"opening": [opening("A")], "ledger": [ledger("B")]}
    )
    await result.reply("ok but skip legal")
    assert "ok but skip legal" in whole(result.requests[1]) and result.waiting_for.text == "plan #3"
    assert (await result.reply("ok")).calls == ["opening", "facts", "plan", "ledger", "B", "answer"]


async def test_an_edited_plan_is_the_one_worked_to():
    result = await play(crew(enable_plan_review=True), {"opening": [opening("A", plan="Old")], "ledger": [ledger("B")]})
    await result.respond("approve", plan="Mine")
    assert result.calls[:3] == ["opening", "ledger", "B"]
    assert all("Mine" in whole(request) and "Old" not in whole(request) for request in result.requests[1:])


async def test_auto_approval_is_shown_and_does_not_wait():
    result = await play(thorough(enable_plan_review=True, auto_approve_plans=True))
    assert [event.automatic for event in result.events("plan_approved")] == [True]
    assert result.ending == ("completed", "finished")


async def test_a_lead_is_shown_a_tables_outline_and_a_worker_its_rows():
    table = Attached(text="Columns, and a row: Rug", outline="Columns alone")
    result = await play(team("magentic", "Lead", "A"), {"opening": [opening("A")]}, files={"t.csv": table})
    shown = {
        request.caller: ("Rug" in whole(request), "Columns alone" in whole(request)) for request in result.requests
    }
    assert shown == {"Lead": (False, True), "A": (True, False)}
