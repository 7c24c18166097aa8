"""What is likely to go wrong with a team, found before any money is spent."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.text import get_text_list

from orchestration.engine.fields import name_key
from orchestration.engine.spec import Member, Team
from orchestration.models import LLMConfiguration

from .call_range import call_range
from .configurations import price_of

LONG_CHAIN = 6
EMPTY_WORDS = frozenset(
    """a about agent ai all an and any anything are assistant assists bot can do does everything expert for general
    good help helper helpful helps is it member of on purpose questions specialist stuff task tasks team that the
    things to useful user users various who with work worker you your""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Finding:
    code: str
    problem: str
    remedy: str
    blocking: bool = False
    """The team cannot be saved, or cannot run, until it is mended."""


def check_team(team: Team) -> list[Finding]:
    """What blocks comes first."""
    findings = [*_members(team), *_models(team), *_roles(team), *_shape(team), *_budget(team), *_prices(team)]
    return sorted(findings, key=lambda finding: not finding.blocking)


def _listed(members: list[Member]) -> str:
    names = [f"“{member.name}”" for member in members]
    if len(names) > 4:
        names[3:] = [f"{len(names) - 3} others"]
    return get_text_list(names, "and")


def _alike(members: list[tuple[Member, str]]) -> list[list[Member]]:
    groups: dict[str, list[Member]] = {}
    for member, text in members:
        groups.setdefault(name_key(text), []).append(member)
    return [group for group in groups.values() if len(group) > 1]


def _members(team: Team) -> Iterator[Finding]:
    for group in _alike([(member, member.name) for member in team.members]):
        yield Finding("same_name", f"More than one member is called “{group[0].name}”.", "Rename one of them.", True)
    if team.team_type == "handoff" and (copilots := [each for each in team.members if each.kind == "github_copilot"]):
        problem = f"Handoff cannot use GitHub Copilot agents: {_listed(copilots)}."
        yield Finding("copilot", problem, "Remove them, or choose another Team Type.", True)


def _models(team: Team) -> Iterator[Finding]:
    if without := [member for member in team.members if member.kind == "model" and not member.model]:
        yield Finding("no_model", f"No model is chosen for {_listed(without)}.", "Choose one for each.", True)
    for configuration in LLMConfiguration.objects.filter(pk__in={each.model for each in team.members if each.model}):
        users = [member for member in team.members if member.model == str(configuration.pk)]
        needing = [each for each in users if each.tools or (team.team_type == "handoff" and team.reachable_from(each))]
        if needing and configuration.failed_tool_test:
            need = "hand-offs are tool calls" if team.team_type == "handoff" else "its tools will not be used"
            problem = f"“{configuration}” failed its tool test, and {need}."
            yield Finding("tool_test", problem, f"Give {_listed(needing)} a model that passes it.")


def _chosen_by_role(team: Team) -> tuple[str, list[Member]]:
    """Who reads roles to choose, and among whom."""
    if team.team_type == "handoff":
        reached = {other.id for member in team.members for other in team.reachable_from(member)}
        return "Teammates choose whom to hand off to", [member for member in team.members if member.id in reached]
    choosers = {"selector": "The coordinator chooses speakers", "magentic": "The lead assigns work"}
    candidates = team.members[1:] if team.team_type == "magentic" else team.members
    chooser = choosers.get(team.team_type, "")
    return chooser, list(candidates) if chooser and len(candidates) > 1 else []


def _vague(member: Member) -> bool:
    """It says nothing beyond the member's name, or has one short word of substance at most."""
    words = set(re.findall(r"\w+", member.role[:300].casefold())) - set(re.findall(r"\w+", member.name.casefold()))
    telling = words - EMPTY_WORDS
    # Scripts without spaces say a whole phrase in one "word".
    return len(telling) < 2 and all(word.isascii() or len(word) < 4 for word in telling)


def _roles(team: Team) -> Iterator[Finding]:
    chooser, candidates = _chosen_by_role(team)
    described = [member for member in candidates if member.role.strip()]
    advice = f"{chooser} by role: say in a sentence what each one is best at."
    if empty := [member for member in candidates if not member.role.strip()]:
        yield Finding("empty_role", f"There is no role for {_listed(empty)}.", advice)
    if vague := [member for member in described if _vague(member)]:
        yield Finding("vague_role", f"The role of {_listed(vague)} is vague.", advice)
    for group in _alike([(member, " ".join(member.role[:300].split()).rstrip(".")) for member in described]):
        yield Finding("same_role", f"{_listed(group)} have the same role.", f"{chooser} by role: say how they differ.")


def _unreached(team: Team) -> list[Member]:
    reached, frontier = {team.starting_member.id}, [team.starting_member]
    while frontier:
        fresh = [other for other in team.reachable_from(frontier.pop()) if other.id not in reached]
        reached.update(member.id for member in fresh)
        frontier += fresh
    return [member for member in team.members if member.id not in reached]


def _shape(team: Team) -> Iterator[Finding]:
    kind, size = team.team_type, len(team.members)
    if kind == "handoff" and (unreached := _unreached(team)):
        problem = f"No hand-off reaches {_listed(unreached)} from “{team.starting_member.name}”."
        yield Finding("unreached", problem, "Tick a box in that column of the handoff rules, or remove the member.")
    if kind == "sequential" and size >= LONG_CHAIN:
        problem = f"A chain of {size} is slow, and an early mistake is passed all the way down."
        yield Finding("long_chain", problem, "Merge steps, or use Concurrent for those that do not need each other.")
    if kind == "magentic" and size > 1 and team.max_round_count is None:
        problem = "There is no round limit, so only Max Model Calls stops a task that keeps making progress."
        yield Finding("no_round_limit", problem, "Set Max Round Count; 10 to 20 suits most tasks.")
    if kind == "magentic" and size > 1 and (lead := team.members[0]).tools:
        problem = f"“{lead.name}” leads, and a lead only plans and delegates, so its tools are never offered."
        yield Finding("lead_tools", problem, "Give the tools to a worker, or put another member first.")
    if kind == "group_chat":
        speakers = {member.id for member in team.rotation[: team.turns_per_message]}
        if silent := [member for member in team.members if member.id not in speakers]:
            remedy = "Turn off Tool Agent Extra Turns." if len(team.rotation) < size else f"Raise Max Rounds to {size}."
            yield Finding("silent", f"{_listed(silent)} will never get a turn.", remedy)


def _budget(team: Team) -> Iterator[Finding]:
    if (least := call_range(team).least) > team.max_model_calls:
        problem = (
            f"Every message takes at least {least:,} model calls, so it will stop to ask at {team.max_model_calls:,}."
        )
        yield Finding("budget", problem, "Raise Max Model Calls.")


def _prices(team: Team) -> Iterator[Finding]:
    if team.max_cost is None:
        return
    configurations = LLMConfiguration.objects.in_bulk()
    for configuration in _with_fallbacks({int(each.model) for each in team.members if each.model}, configurations):
        if price_of(configuration) is None:
            problem = f"Max Cost needs a price, and “{configuration}” has none."
            yield Finding("no_price", problem, "Have its prices entered under Models, or clear Max Cost.", True)
    if copilots := [each for each in team.members if each.kind == "github_copilot" and not each.model]:
        problem = f"Max Cost needs a price, and Copilot’s own models, used by {_listed(copilots)}, have none."
        yield Finding("no_price", problem, "Choose a model that has a price, or clear Max Cost.", True)


def _with_fallbacks(ids: set[int], remaining: dict[int, LLMConfiguration]) -> Iterator[LLMConfiguration]:
    for pk in sorted(ids):
        configuration = remaining.pop(pk, None)
        while configuration:
            yield configuration
            configuration = remaining.pop(configuration.fallback_id or 0, None)
