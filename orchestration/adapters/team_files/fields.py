"""Checking a document against a schema, with errors in the file's own terms."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from orchestration.engine.limits import MAX_TEXT_CHARACTERS

from .documents import FileError

_MOST_PROBLEMS = 8
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_WORDING = {
    "missing": "this field is required",
    "extra_forbidden": "there is no such field; check its spelling",
    "model_type": "this should be an object with fields",
    "dict_type": "this should be an object with fields",
    "list_type": "this should be a list",
    "string_type": "this should be text",
    "string_too_short": "this cannot be empty",
}


def _storable(text: str) -> str:
    if _UNSTORABLE.search(text):
        raise ValueError("this holds a character that is not text (NUL, or half a surrogate pair)")
    return text


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("this should be a number")
    return value


Count = Annotated[int, Field(ge=0, lt=2**31), BeforeValidator(_not_a_switch)]
Positive = Annotated[Count, Field(gt=0)]
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT_CHARACTERS), AfterValidator(_storable)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_storable)]


class Part(BaseModel):
    """An object in a file. A field that is null counts as left out."""

    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {name: value for name, value in data.items() if value is not None} if isinstance(data, dict) else data


def checked[P: BaseModel](schema: type[P], data: Any, at: Sequence[str | int] = ()) -> P:
    """`at` is where `data` sits in its file."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        details = error.errors(include_url=False, include_input=False)[:_MOST_PROBLEMS]
        raise FileError(*(_describe(detail, at) for detail in details)) from None


def path(steps: Sequence[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step[:100]}" for step in steps).lstrip(".")


def _describe(detail: ErrorDetails, at: Sequence[str | int]) -> str:
    problem = _WORDING.get(detail["type"]) or detail["msg"].removeprefix("Value error, ").replace("Input", "this", 1)
    if detail["type"] == "too_long":
        problem = f"there can be at most {detail['ctx']['max_length']:,}. Remove some"
    place = path([*at, *detail["loc"]])
    return f"{place}: {problem}." if place else f"{problem}."
