from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Schema
from ninja.pagination import LimitOffsetPagination, paginate
from pydantic import BaseModel, Field, create_model

from orchestration.engine.spec.fields import Input, is_secret, plain_types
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


def echoing[Out: Schema](taken: type[Input]) -> Callable[[type[Out]], type[Out]]:
    """Adds the fields of an input to an answer, except its secrets and those that the answer declares itself."""

    def extended(answer: type[Out]) -> type[Out]:
        # Without their checks, which something stored by an earlier release may not pass.
        fields: dict[str, Any] = {
            name: (plain_types(taken)[name], Field(title=field.title, description=field.description))
            for name, field in taken.model_fields.items()
            if name not in answer.model_fields and not is_secret(field)
        }
        return create_model(answer.__name__, __base__=answer, __doc__=answer.__doc__, **fields)

    return extended


class Paging(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=1000)
        offset: int = Field(0, ge=0, le=2**31)


def paged(view: Callable[..., Any]) -> Callable[..., Any]:
    """Answers `{"items": [...], "count": n}`, a page at a time."""
    decorated: Callable[..., Any] = paginate(Paging)(view)
    return decorated
