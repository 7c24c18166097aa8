from typing import Annotated

from django.http import Http404
from pydantic import Field

from orchestration.editing.inputs import parse
from orchestration.engine.spec.fields import Input, Text
from orchestration.models import User
from orchestration.runtime.knowledge.search import Found, search_here

USUAL_LIMIT = 10


class SearchInput(Input):
    q: Text = Field(description="A question, or some words.")
    limit: Annotated[int, Field(ge=1, le=100)] = USUAL_LIMIT


def search_base(user: User, base_id: int, query: str, limit: int = USUAL_LIMIT) -> Found:
    """What a member would get."""
    wanted = parse(SearchInput, {"q": query, "limit": limit})
    found = search_here(user, [base_id], wanted.q, wanted.limit)
    if found.closed:
        raise Http404
    return found
