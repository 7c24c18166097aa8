"""Knowledge bases as a member meets them. They are searched as the run's owner, who may have lost one meanwhile."""

from orchestration.adapters.tools.knowledge import MAX_PASSAGES, Query
from orchestration.engine.errors import ToolError
from orchestration.engine.ports import ToolResult
from orchestration.engine.sources import Source
from orchestration.engine.spec import Member
from orchestration.models import Run

from ..knowledge.search import Hit, search

_CLOSED = "was deleted or is not shared with you. Ask its owner, or pick another."


async def search_knowledge(run: Run, member: Member, arguments: Query) -> ToolResult:
    if not member.knowledge:
        raise ToolError("There is no knowledge base to search. Pick one in the agent or in the team.")
    found = await search(run.owner, member.knowledge, arguments.query, MAX_PASSAGES)
    if len(found.closed) == len(member.knowledge):
        raise ToolError(f"The knowledge base {_CLOSED}")
    left_out = [f"One of the knowledge bases {_CLOSED}"] * bool(found.closed)
    left_out += ["Some documents had not been read yet. Ask again when they have been."] * bool(found.unread)
    return ToolResult(
        text="" if found.hits else "No passage matches. Try other words, or say that you found nothing.",
        sources=tuple(map(_as_source, found.hits)),
        left_out=tuple(left_out),
        remarks=tuple(found.caveats),
    )


def _as_source(hit: Hit) -> Source:
    origin = f"document:{hit.document_id}:{hit.offset}"
    return Source(title=hit.document, place=hit.place, heading=hit.heading, text=hit.text, origin=origin)
