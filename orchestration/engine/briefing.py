"""System messages: a member's own first, then its place in the team."""

from collections.abc import Iterable

from .spec import Member, Team

_LONGEST_ROLE = 300
_MOST_TOOLS_NAMED = 8


def short_role(member: Member) -> str:
    return " ".join(member.role[:_LONGEST_ROLE].split())


def roster(members: Iterable[Member]) -> str:
    return "\n".join(f"- {member.name}: {short_role(member)}".removesuffix(": ") + _tools(member) for member in members)


def _tools(member: Member) -> str:
    more = ", …" if len(member.tools) > _MOST_TOOLS_NAMED else ""
    return f" (tools: {', '.join(member.tools[:_MOST_TOOLS_NAMED])}{more})" if member.tools else ""


def system_message(member: Member, *place: str) -> str:
    return "\n\n".join(filter(None, [member.system_message.strip(), "\n".join(filter(None, place))]))


def brief(team: Team, member: Member) -> str:
    identity = f"You are {member.name}." + (f" Your role: {member.role.strip()}" if member.role.strip() else "")
    if len(team.members) == 1:
        return system_message(member, identity)
    teammates = roster(other for other in team.members if other is not member)
    return system_message(member, identity, f"Your teammates:\n{teammates}", _how_to_work(team, member))


def _how_to_work(team: Team, member: Member) -> str:
    match team.team_type:
        case "sequential":
            addressee = team.addressee(member)
            reader = addressee.name if addressee else "the user"
            return f"Do your part, building on what came before. You write for {reader}."
        case "concurrent":
            return "They answer at the same time, unseen by you. Give your own part only."
        case "handoff":
            return "Answer the user yourself when it is your job. Otherwise call a hand-off tool, if you have one."
        case "magentic":
            return f"Do only what {team.members[0].name} asks of you."
    return "Speak only as yourself. Add to what has been said without repeating it."
