"""One team's work on one task, alone or as a workflow's node."""

import textwrap
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace

from .errors import WrapUp
from .magentic.manager import Manager
from .patterns.concurrent import all_replies, concurrent
from .patterns.group_chat import group_chat
from .patterns.handoff import handoff
from .patterns.magentic import magentic
from .patterns.selector import selector
from .patterns.sequential import sequential
from .result import Shortfall
from .run import Ending, Run
from .spec import TeamType
from .transcript import Entry
from .turn import Failed


async def work(run: Run, manager: Manager) -> Ending:
    patterns: dict[TeamType, Callable[[Run], Awaitable[Ending]]] = {
        "sequential": sequential,
        "concurrent": concurrent,
        "group_chat": group_chat,
        "selector": selector,
        "handoff": handoff,
        "magentic": lambda run: magentic(run, manager),
    }
    await run.budgets[-1].require_prices(run.team.members)
    try:
        ending = await patterns[run.team.team_type](run)
        # A fork may ask for a speaker where the pattern had no turn left to give.
        if member := run.redirected(run.key("encore")):
            run.answer = ""
            await run.take_turn(member, run.key("encore"), last=True)
            ending = replace(ending, output=result_so_far(run))
    except WrapUp:
        await _heed_last_messages(run)
        ending = Ending(result_so_far(run), "budget")
    output = result_so_far(run) if run.team.result_member else ending.output
    return Ending(output, ending.stop_reason, (*ending.shortfalls, *_failures(run), *_unheard(run)))


async def _heed_last_messages(run: Run) -> None:
    """What the user wrote before wrapping up, such as "just give me the list", gets one last turn."""
    key, known = run.key("wrap-up"), len(run.user_entries)
    run.wrap_up()
    await run.take_in_messages(key)
    if len(run.user_entries) > known or (run.replies and run.transcript[-1].kind == "user"):
        interrupted = (turn.member for turn in run.turns if turn.outcome is None)
        speaker = next(interrupted, run.replies[-1].member if run.replies else run.team.starting_member)
        run.answer = ""
        await run.take_turn(run.team.result_member or speaker, key, last=True)


def result_so_far(run: Run) -> str:
    if run.team.team_type == "concurrent" and len(run.team.members) > 1:
        return all_replies(run)
    return run.answer or _chosen_reply(run) or run.last_reply


def _chosen_reply(run: Run) -> str:
    member = run.team.result_member
    return next((each.text for each in reversed(run.replies) if each.member is member and each.text.strip()), "")


def _unheard(run: Run) -> Iterator[Shortfall]:
    if (member := run.team.result_member) and not _chosen_reply(run):
        text = f"The result should come from {member.name}, who never spoke, so it is the last reply instead."
        yield Shortfall(kind="unanswered", text=text)


def _failures(run: Run) -> Iterator[Shortfall]:
    """Those that were not made good later: a member's last turn, and each tool that never worked for it."""
    for member in run.team.members:
        turns = [turn for turn in run.turns if turn.member is member]
        if turns and isinstance(outcome := turns[-1].outcome, Failed):
            yield Shortfall(kind="member_failed", text=outcome.error)
        calls = [each for turn in turns for each in turn.tool_runs]
        worked = {each.call.name for each in calls if each.outcome == "ok"}
        errors = {each.call.name: each.result for each in calls if each.outcome == "error"}
        for tool in sorted(errors.keys() - worked):
            error = textwrap.shorten(errors[tool][:1000], 300, placeholder=" …")
            yield Shortfall(kind="tool", text=f"{member.name} could not use {tool}. {error}")


def remembered(run: Run) -> list[Entry]:
    """What the conversation's later runs see of this one. Of a Magentic run: all but its ledgers and instructions."""
    if run.team.team_type != "magentic":
        return run.transcript
    return [entry for entry in run.transcript if entry.kind == "tool" or not entry.only_for]
