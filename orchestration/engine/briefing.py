"""What a member is told: its own system message, its place in the team, and whose turn it is."""

from collections.abc import Iterable, Sequence

from .context.shortening import shortened
from .hand_off_tools import hand_off_tools
from .spec import Member, Team
from .transcript import Entry

_LONGEST_ROLE = 300
_MOST_TOOLS_NAMED = 8
_LONGEST_RESTATED = 500
_LONGEST_REMINDER = 300
"""In tokens."""
_STATE_FACTS = "If any fact in that bears on the user's request, even on a part of it, state it word for word."
_HANDING_OFF = """\
Call a function for any request that a teammate knows better:
{teammates}
Only the call reaches them, so never just say that you will pass it on."""


def short_role(member: Member) -> str:
    return " ".join(member.role[:_LONGEST_ROLE].split())


def roster(members: Iterable[Member], *, with_tools: bool = False) -> str:
    """Tools are named only to those who share out the work: a member that reads of a teammate's tool calls it."""
    return "\n".join(
        f"- {member.name}: {short_role(member)}".removesuffix(": ") + (_tools(member) if with_tools else "")
        for member in members
    )


def _tools(member: Member) -> str:
    more = ", …" if len(member.tools) > _MOST_TOOLS_NAMED else ""
    return f" (tools: {', '.join(member.tools[:_MOST_TOOLS_NAMED])}{more})" if member.tools else ""


def named(members: Sequence[Member]) -> str:
    """For the end of a prompt: with their roles again, unless that is long."""
    with_roles = "; ".join(f"{each.name} ({short_role(each)})".removesuffix(" ()") for each in members)
    return with_roles if len(with_roles) <= _LONGEST_RESTATED else ", ".join(each.name for each in members)


def restated(user_entries: Sequence[Entry]) -> str:
    """The request again, for the end of a prompt, which is where a model looks for what to do."""
    text = "\n".join(entry.text for entry in user_entries if entry.text)
    return f"The user's request: {text}" if 0 < len(text) <= _LONGEST_RESTATED else "The user's request is above."


def reminder(member: Member, task: str) -> str:
    """Its own text again, for the end of a request: a small model otherwise repeats a teammate, or guesses."""
    own = shortened(member.system_message.strip(), _LONGEST_REMINDER, task)
    return own and f"What you know: {own}\n\n"


def with_reminder(asked: str, member: Member, task: str, then: str = "Then say what you do not know.") -> str:
    known = (own := reminder(member, task)) and f"{own}{_STATE_FACTS} "
    tools = "Use a tool if the request needs one. " if member.tools else ""
    return f"{asked}\n\n{known}{tools}{then} Make nothing up."


def system_message(member: Member, *place: str) -> str:
    return "\n\n".join(filter(None, [member.system_message.strip(), "\n".join(filter(None, place))]))


def brief(team: Team, member: Member) -> str:
    identity = f"You are {member.name}." + (f" Your role: {member.role.strip()}" if member.role.strip() else "")
    if tools := hand_off_tools(team, member):
        teammates = "\n".join(f"- {tool}: {each.name}. {short_role(each)}".strip() for tool, each in tools.items())
        return system_message(member, identity, _HANDING_OFF.format(teammates=teammates))
    others = [other for other in team.members if other is not member]
    if not others or team.team_type == "handoff":
        return system_message(member, identity)
    return system_message(member, identity, f"Your teammates:\n{roster(others)}", _how_to_work(team, member))


def _how_to_work(team: Team, member: Member) -> str:
    match team.team_type:
        case "sequential":
            addressee, asked = team.addressee(member), team.member(team.user_routes_to)
            addressed = (
                f"The user's message is addressed to {'you' if asked is member else asked.name}. " if asked else ""
            )
            reader = addressee.name if addressee else "the user"
            return f"{addressed}Do your part, building on what came before. You write for {reader}."
        case "concurrent":
            return "They answer at the same time, unseen by you. Give your own part only."
        case "magentic":
            return ""
    return "Speak only as yourself."


def turn_cue(team: Team, member: Member, user_entries: Sequence[Entry], *, last: bool, after_others: bool) -> str:
    """The plain words that end a request, after teammates' replies."""
    request, task = restated(user_entries), user_entries[0].text
    if team.team_type == "handoff":
        asked = f"{request}\nYour step: you are now in charge, so answer it."
        return with_reminder(asked, member, task, "Write only your reply to the user.")
    reach = "This is the last turn on this request. " if last else ""
    if team.result_member is member or (last and not team.result_member):
        reach += "Your reply is what the user gets, so give it in full."
    asked = f"{request}\nYour step: do your own part of that. {reach}".strip()
    if team.team_type != "selector":
        return asked
    if not after_others:
        return with_reminder(asked, member, task)
    # Any reply may turn out to be the last, and the user gets only that.
    return with_reminder(asked, member, task, "Then add anything from your teammates that the answer needs.")
