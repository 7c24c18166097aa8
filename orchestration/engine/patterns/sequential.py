from collections.abc import Iterator
from itertools import pairwise

from ..result import Ending
from ..spec import Member, Team
from ..turns.run_context import RunContext
from .base import CallRange, Finding, Layout, Pattern

LONG_CHAIN = 6


class Sequential(Pattern):
    name, label = "sequential", "Sequential"
    purpose = "Fixed steps in a row: draft, edit, proofread."
    summary = "fixed stages. Each member speaks once, in order, and the last reply is the result."
    order = "Each speaks once, from top to bottom."
    settings = ("user_routes_to", "result_agent_id")
    one_turn_each = always_cues = True

    async def run(self, run: RunContext) -> Ending:
        return await in_order(run)

    def how_to_work(self, team: Team, member: Member) -> str:
        addressee, asked = team.addressee(member), team.member(team.user_routes_to)
        addressed = f"The user's message is addressed to {'you' if asked is member else asked.name}. " if asked else ""
        reader = addressee.name if addressee else "the user"
        return f"{addressed}Do your part, building on what came before. You write for {reader}."

    def addressee(self, team: Team, member: Member) -> str:
        addressee = team.addressee(member)
        return addressee.name if addressee else "you"

    def gives_result(self, team: Team, member: Member, turn: int) -> bool:
        return member == (self.result_member(team) or team.members[-1])

    def call_range(self, team: Team) -> CallRange:
        return CallRange(len(team.members), len(team.members))

    def findings(self, team: Team) -> Iterator[Finding]:
        if len(team.members) >= LONG_CHAIN:
            problem = f"A chain of {len(team.members)} is slow, and an early mistake is passed all the way down."
            yield Finding(
                "long_chain", problem, "Merge steps, or use Concurrent for those that do not need each other."
            )

    def layout(self, team: Team) -> Layout:
        captions = {member.id: f"for {self.addressee(team, member)}" for member in team.members}
        steps = "; ".join(f"{member.name} writes {captions[member.id]}" for member in team.members)
        routes = ((member.id, to.id) for member in team.members if (to := team.addressee(member)) and to is not member)
        in_line = set(pairwise(captions))
        asked = team.member(team.user_routes_to) or team.members[0]
        return Layout(
            "chain",
            f"Sequential team. Each speaks once, in order: {steps}.",
            note="" if asked is team.members[0] else f"Your message is addressed to {asked.name}",
            captions=captions,
            links=[route for route in routes if route not in in_line],
        )


async def in_order(run: RunContext) -> Ending:
    waiting = run.team.members
    while waiting:
        turn = await run.take_turn(waiting[0], run.key("turn", len(run.replies) + 1), last=len(waiting) == 1)
        waiting = run.team.members[run.team.members.index(turn.member) + 1 :]
    return Ending(run.last_reply)
