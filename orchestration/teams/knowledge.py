"""The knowledge bases that agents and teams pick.

A pick is only an id. It gives no access, which is decided at each search for whoever runs the team, and it outlives its
base, so that a team which has lost its documents says so.
"""

from collections.abc import Collection, Iterable

from orchestration import access
from orchestration.engine.patterns.base import Finding, quoted_names
from orchestration.engine.spec import Member
from orchestration.models import Agent, KnowledgeBase, Team, User

CLOSED = "A knowledge base that is deleted or not shared with you"


def open_bases(user: User, ids: Collection[int]) -> dict[int, KnowledgeBase]:
    """Those that the user may search. Of any other, even the name is private."""
    return access.knowledge_bases(user).in_bulk(ids)


def base_names(user: User, ids: Collection[int]) -> list[str]:
    bases = open_bases(user, ids)
    return [bases[pk].name if pk in bases else CLOSED for pk in ids]


def pick_faults(user: User, ids: Collection[int], before: Collection[int]) -> dict[str, str]:
    added = set(ids) - set(before)
    if unknown := added - open_bases(user, added).keys():
        remedy = "Choose your own or a shared one."
        return {"knowledge_base_ids": f"There is no knowledge base {min(unknown)} that you may search. {remedy}"}
    return {}


def check_knowledge(user: User, members: Iterable[Member], *, shared: bool = False) -> list[Finding]:
    """What this user's runs cannot search and, for something that they share, what other people's cannot."""
    picks = [(member, {int(pk) for pk in member.knowledge}) for member in members]
    bases = open_bases(user, {pk for _, ids in picks for pk in ids})
    findings = []
    if lacking := [member for member, ids in picks if ids - bases.keys()]:
        problem = f"{CLOSED} is picked for {quoted_names(lacking)}, so your answers will not draw on it."
        findings.append(Finding("closed_knowledge", problem, "Ask its owner to share it, or pick another."))
    return findings + (private_knowledge(bases.values()) if shared else [])


def private_knowledge(bases: Iterable[KnowledgeBase]) -> list[Finding]:
    problem = "The knowledge base “{}” is private, so other people’s answers will not draw on it."
    remedy = "Share it too, if they may read all its documents."
    return [Finding("private_knowledge", problem.format(base), remedy) for base in bases if not base.shared]


def pickers_of(base: KnowledgeBase) -> list[Agent | Team]:
    """Everyone's, so show only those that the reader may see. SQLite cannot look inside a JSON list."""
    fields = ("name", "shared", "owner", "knowledge_base_ids")
    with_picks = (
        model.objects.exclude(knowledge_base_ids=[]).only(*fields).order_by("name") for model in (Team, Agent)
    )
    return [holder for holders in with_picks for holder in holders if base.pk in holder.knowledge_base_ids]
