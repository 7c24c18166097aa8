from pydantic import Field

from orchestration.engine import spec
from orchestration.engine.limits import MAX_QUERY_CHARACTERS

from .builtin import Arguments, Builtin

MAX_PASSAGES = 5


class Query(Arguments):
    query: str = Field(min_length=1, max_length=MAX_QUERY_CHARACTERS, description="One question, or its key words.")


SEARCH_KNOWLEDGE = Builtin(
    spec.SEARCH_KNOWLEDGE,
    "Search knowledge",
    "Finds passages in knowledge bases. Added by itself to a member that has one.",
    "Find the passages of your knowledge base that best match a question.",
    Query,
    timeout=120,
)
