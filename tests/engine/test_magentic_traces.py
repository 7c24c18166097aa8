"""With thorough planning and one worker a round, the calls come in the classic Magentic-One sequence."""

from itertools import chain, repeat

import pytest

from tests.support.replies import ledger, says
from tests.support.stage import play, team

# Settings; the lead's ledgers, of which the last repeats; replies to plan reviews; the calls; the stop reason.
TRACES = {
    "happy_0": ({}, "done", [], "facts plan ledger answer", "finished"),
    "happy_2": (
        {},
        "researcher marketer done",
        [],
        "facts plan ledger researcher ledger marketer ledger answer",
        "finished",
    ),
    "happy_3": (
        {},
        "researcher marketer legal done",
        [],
        "facts plan ledger researcher ledger marketer ledger legal ledger answer",
        "finished",
    ),
    "repeat_worker": (
        {},
        "researcher marketer researcher done",
        [],
        "facts plan ledger researcher ledger marketer ledger researcher ledger answer",
        "finished",
    ),
    "stall_max0": (
        {"max_stall_count": 0},
        "researcher researcher+stalled marketer done",
        [],
        "facts plan ledger researcher ledger facts plan ledger marketer ledger answer",
        "finished",
    ),
    "stall_max1": (
        {"max_stall_count": 1},
        "researcher researcher+stalled researcher+stalled marketer done",
        [],
        "facts plan ledger researcher ledger researcher ledger facts plan ledger marketer ledger answer",
        "finished",
    ),
    "stall_max2": (
        {"max_stall_count": 2},
        "researcher researcher+looping researcher+stalled researcher+stalled marketer done",
        [],
        "facts plan ledger researcher ledger researcher ledger researcher "
        "ledger facts plan ledger marketer ledger answer",
        "finished",
    ),
    "stall_progress_stall_max1": (
        {"max_stall_count": 1},
        "researcher+stalled researcher researcher+stalled done",
        [],
        "facts plan ledger researcher ledger researcher ledger researcher ledger answer",
        "finished",
    ),
    "loop_and_no_progress_count_once": (
        {"max_stall_count": 1},
        "researcher+stalled+looping done",
        [],
        "facts plan ledger researcher ledger answer",
        "finished",
    ),
    "satisfied_beats_stall": (
        {"max_stall_count": 0},
        "done+stalled+looping",
        [],
        "facts plan ledger answer",
        "finished",
    ),
    "reset_limit_0": (
        {"max_stall_count": 0, "max_reset_count": 0},
        "researcher+stalled",
        [],
        "facts plan ledger answer",
        "reset_limit",
    ),
    "reset_limit_1": (
        {"max_stall_count": 0, "max_reset_count": 1},
        "researcher+stalled",
        [],
        "facts plan ledger facts plan ledger answer",
        "reset_limit",
    ),
    "reset_limit_2": (
        {"max_stall_count": 0, "max_reset_count": 2},
        "researcher+stalled",
        [],
        "facts plan ledger facts plan ledger facts plan ledger answer",
        "reset_limit",
    ),
    "round_limit_2": (
        {"max_round_count": 2},
        "researcher marketer done",
        [],
        "facts plan ledger researcher ledger marketer answer",
        "round_limit",
    ),
    "round_limit_3_just_enough": (
        {"max_round_count": 3},
        "researcher marketer done",
        [],
        "facts plan ledger researcher ledger marketer ledger answer",
        "finished",
    ),
    "bad_json_once": (
        {"max_round_count": 2},
        "garbled researcher done",
        [],
        "facts plan ledger ledger researcher ledger answer",
        "finished",
    ),
    "bad_json_always": (
        {"max_reset_count": 2},
        "garbled",
        [],
        "facts plan ledger ledger ledger facts plan ledger ledger ledger facts plan ledger ledger ledger answer",
        "reset_limit",
    ),
    "unknown_speaker_once": (
        {},
        "ghost marketer done",
        [],
        "facts plan ledger researcher ledger marketer ledger answer",
        "finished",
    ),
    "review_approve": (
        {"enable_plan_review": True},
        "researcher done",
        ["approve"],
        "facts plan ledger researcher ledger answer",
        "finished",
    ),
    "review_revise": (
        {"enable_plan_review": True, "max_reset_count": 1},
        "researcher done",
        ["add legal", "approve"],
        "facts plan facts plan ledger researcher ledger answer",
        "finished",
    ),
    "review_then_reset_limit": (
        {"enable_plan_review": True, "max_stall_count": 0, "max_reset_count": 1},
        "researcher+stalled",
        ["approve", "approve"],
        "facts plan ledger facts plan ledger answer",
        "reset_limit",
    ),
}


def scripted(words):
    name, *flags = words.split("+")
    if name == "garbled":
        return says("No JSON here.")
    return ledger(name, done=name == "done", **dict.fromkeys(flags, True))


@pytest.mark.parametrize("name", TRACES)
async def test_the_calls_follow_the_trace(name):
    settings, ledgers, replies, calls, stop_reason = TRACES[name]
    steps = [scripted(words) for words in ledgers.split()]
    classic = {"planning": "thorough", "max_parallel_workers": 1}
    crew = team("magentic", "lead", "researcher", "marketer", "legal", **classic, **settings)

    result = await play(crew, {"ledger": chain(steps, repeat(steps[-1]))})
    for reply in replies:
        await result.reply(reply)

    assert result.calls == calls.split()
    assert result.ending == ("completed", stop_reason)
