"""How many model calls one message can take."""

from dataclasses import dataclass

from orchestration.engine.spec import Team


@dataclass(frozen=True)
class CallRange:
    """Tool rounds, retries of failed calls and plan revisions come on top."""

    least: int
    most: int | None
    """None when nothing but Max Model Calls bounds it."""

    def __str__(self) -> str:
        if self.most is None:
            return f"{self.least:,} or more"
        return f"{self.least:,}" if self.least == self.most else f"{self.least:,} to {self.most:,}"


def call_range(team: Team) -> CallRange:
    match team.team_type:
        case "sequential" | "concurrent":
            return CallRange(len(team.members), len(team.members))
        case "group_chat":
            return CallRange(team.turns_per_message, team.turns_per_message)
        case "selector":
            # A choice and a turn, then the choice to finish unless that turn was the last allowed.
            return CallRange(min(3, 2 * team.turns_per_message), 2 * team.turns_per_message)
        case "handoff":
            return _handoff(team)
        case "magentic":
            return _magentic(team)


def _handoff(team: Team) -> CallRange:
    replies = 1 + (team.max_autonomous_responses if team.auto_responds else 0)
    return CallRange(replies, replies + _longest_relay(team))


def _longest_relay(team: Team) -> int:
    """The most hand-offs in a run. A relay with as many as there are members has a loop, and can go on to the limit."""
    reach = {member.id: {other.id for other in team.reachable_from(member)} for member in team.members}
    holders = {team.starting_member.id}
    for handoffs in range(min(len(reach), team.max_handoffs)):
        if not (holders := set().union(*(reach[holder] for holder in holders))):
            return handoffs
    return team.max_handoffs


def _magentic(team: Team) -> CallRange:
    workers = len(team.members) - 1
    if not workers:
        return CallRange(1, 1)
    # Quick planning gets the facts, the plan and the first ledger from one call. The final answer is one more.
    opening = 1 if team.planning == "quick" else 3
    if (rounds := team.max_round_count) is None:
        return CallRange(opening + 1, None)
    at_once = min(workers, team.max_parallel_workers)
    # A reset takes two calls in the place of a round's workers. It follows a run of stalled rounds, and is never last.
    resets = min(team.max_reset_count, (rounds - 1) // (team.max_stall_count + 1)) if at_once == 1 else 0
    return CallRange(opening + 1, opening + (rounds - 1) + rounds * at_once + resets + 1)
