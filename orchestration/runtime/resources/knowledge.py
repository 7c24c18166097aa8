"""Knowledge bases as a member meets them. They are searched as the run's owner, who may have lost one meanwhile."""

from orchestration.adapters.tools.knowledge import MAX_PASSAGES, Query
from orchestration.engine.errors import ToolError
from orchestration.engine.ports import ToolResult
from orchestration.engine.sources import Source
from orchestration.engine.spec import Member
from orchestration.models import Run

from ..knowledge.search import Hit, search

_CLOSED = "A knowledge base was deleted or is not shared with you. Ask its owner, or pick another."
_UNREAD = "Some documents had not been read yet. Ask again when they have been."
_NO_MATCH = "No passage matches. Try other words, or say that you found nothing."


async def search_knowledge(run: Run, member: Member, arguments: Query) -> ToolResult:
    if not member.knowledge:
        raise ToolError("There is no knowledge base to search. Pick one in the agent or in the team.")
    found = await search(run.owner, member.knowledge, arguments.query, MAX_PASSAGES)
    left_out = (_CLOSED,) * bool(found.closed) + (_UNREAD,) * bool(found.unread)
    text = "" if found.hits else " ".join(left_out) or _NO_MATCH
    sources = tuple(map(_as_source, found.hits))
    return ToolResult(text=text, sources=sources, left_out=left_out, remarks=tuple(found.caveats))


def _as_source(hit: Hit) -> Source:
    origin = f"document:{hit.document_id}:{hit.offset}"
    return Source(title=hit.document, place=hit.place, heading=hit.heading, text=hit.text, origin=origin)
