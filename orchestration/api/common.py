from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Schema
from ninja.pagination import LimitOffsetPagination, paginate
from pydantic import BaseModel, Field

from orchestration.models import User


class ApiRequest(HttpRequest):
    auth: User


class PublishableOut(BaseModel):
    """What a team and a workflow both say about themselves."""

    id: int
    name: str
    description: str
    shared: bool
    published: bool
    owner_id: int
    revision: int
    created_at: datetime
    updated_at: datetime


class Paging(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=1000)
        offset: int = Field(0, ge=0, le=2**31)


def paged(view: Callable[..., Any]) -> Callable[..., Any]:
    """Answers `{"items": [...], "count": n}`, a page at a time."""
    decorated: Callable[..., Any] = paginate(Paging)(view)
    return decorated
