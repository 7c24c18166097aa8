"""The single agent that a comparison sets against a team."""

from collections.abc import Sequence

from orchestration.engine import spec

GENERALIST_ID = "generalist"


GENERALIST_PROMPT = "You work alone. Carry out the user's task completely and carefully, and give a finished answer."


def generalist(members: Sequence[spec.Member]) -> spec.Member:
    """The first model, with everyone's tools, files and knowledge. A tool asks if it does for any of them."""
    first = next((member for member in members if member.kind == "model"), members[0])
    tools = tuple(dict.fromkeys(tool for member in members for tool in member.tools))
    asks_first = {}
    for tool in tools:
        settings = {member.asks_first.get(tool) for member in members if tool in member.tools}
        if True in settings or settings == {False}:
            asks_first[tool] = True in settings
    files = tuple(dict.fromkeys(holder for member in members for holder in member.file_holders))
    own = {"id": GENERALIST_ID, "name": "Generalist", "role": "", "system_message": GENERALIST_PROMPT}
    pooled = {"tools": tools, "asks_first": asks_first, "file_holders": files}
    knowledge = tuple(dict.fromkeys(base for member in members for base in member.knowledge))
    search_first = any(member.search_first for member in members if member.knowledge)
    return first.model_copy(update={**own, **pooled, "knowledge": knowledge, "search_first": search_first})
