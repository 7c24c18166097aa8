from ..errors import RunError
from ..run import Ending, Run
from ..turn import Failed, Turn
from .sequential import sequential


async def concurrent(run: Run) -> Ending:
    if len(run.team.members) == 1:
        return await sequential(run)

    group = run.key("turn")
    await run.get_ready(group)
    context = run.context()
    turns = [Turn(run, member, f"{group}/{n}", context, group) for n, member in enumerate(run.team.members, 1)]
    outcomes = await run.play(turns, tolerate=lambda error: True)

    errors = [outcome.error for outcome in outcomes if isinstance(outcome, Failed)]
    if len(errors) == len(outcomes):
        raise RunError("\n".join(errors))
    return Ending(all_replies(run), "partial" if errors else "finished")


def all_replies(run: Run) -> str:
    latest = {reply.member.name: reply.text for reply in run.replies if reply.text.strip()}
    return "\n\n".join(f"## {name}\n\n{text}" for name, text in latest.items())
