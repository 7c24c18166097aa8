"""One team's work on one task, alone or as a workflow's node."""

from collections.abc import Awaitable, Callable

from .errors import WrapUp
from .magentic.manager import Manager
from .patterns.concurrent import all_replies, concurrent
from .patterns.group_chat import group_chat
from .patterns.handoff import handoff
from .patterns.magentic import magentic
from .patterns.selector import selector
from .patterns.sequential import sequential
from .run import Ending, Run
from .spec import TeamType
from .transcript import Entry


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
            await run.take_turn(member, run.key("encore"))
            return Ending(result_so_far(run), ending.stop_reason)
    except WrapUp:
        return Ending(result_so_far(run), "budget")
    return ending


def result_so_far(run: Run) -> str:
    side_by_side = run.team.team_type == "concurrent" and len(run.team.members) > 1
    return all_replies(run) if side_by_side else run.last_reply


def remembered(run: Run) -> list[Entry]:
    """What the conversation's later runs see of this one."""
    if run.team.team_type != "magentic":
        return run.transcript
    lead_id = run.team.members[0].id
    return [
        entry
        for entry in run.transcript
        if entry.kind == "user" or (entry.speaker_id == lead_id and not entry.only_for)
    ]
