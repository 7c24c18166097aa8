from collections.abc import Sequence

from ..run import Ending, Run
from ..spec import Member


async def group_chat(run: Run) -> Ending:
    turns = run.team.turns_per_message
    for number in range(1, turns + 1):
        await run.take_turn(next_in_order(run, run.team.rotation), run.key(f"turn/{number}"), last=number == turns)
    return Ending(run.last_reply)


def next_in_order(run: Run, members: Sequence[Member]) -> Member:
    """The member after the last speaker, or the first."""
    last = run.replies[-1].member if run.replies else None
    return members[(members.index(last) + 1) % len(members)] if last in members else members[0]
