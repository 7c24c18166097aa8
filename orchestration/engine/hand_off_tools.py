"""The names of a Handoff team's hand-off tools."""

import re
import unicodedata

from .spec import Member, Team

HAND_OFF = "handoff_to_"


def hand_off_tools(team: Team, sender: Member) -> dict[str, Member]:
    """Names are given across the whole team, so that a member's tool is called the same for every sender."""
    if team.team_type != "handoff":
        return {}
    named: dict[str, Member] = {}
    for position, member in enumerate(team.members, 1):
        letters = unicodedata.normalize("NFKD", member.name).encode("ascii", "ignore").decode().lower()
        name = HAND_OFF + ("_".join(re.findall(r"[a-z0-9]+", letters))[:48] or f"member_{position}")
        # No other name has a hyphen, so this one is distinct.
        named[f"{name}-{position}" if name in named else name] = member
    reachable = {member.id for member in team.reachable_from(sender)}
    return {name: member for name, member in named.items() if member.id in reachable}
