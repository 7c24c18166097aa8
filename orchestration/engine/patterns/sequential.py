from ..run import Ending, Run


async def sequential(run: Run) -> Ending:
    waiting = run.team.members
    while waiting:
        turn = await run.take_turn(waiting[0], run.key(f"turn/{len(run.replies) + 1}"), last=len(waiting) == 1)
        waiting = run.team.members[run.team.members.index(turn.member) + 1 :]
    return Ending(run.last_reply)
