"""Checking a document against a schema, with errors in the file's own terms."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from orchestration.engine.spec.fields import NullsLeftOut, fault_message

from .errors import FileError

_MOST_PROBLEMS = 8


class Part(NullsLeftOut):
    """An object in a file."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


def checked[P: BaseModel](schema: type[P], data: Any, at: Sequence[str | int] = ()) -> P:
    """`at` is where `data` sits in its file."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)[:_MOST_PROBLEMS]
        raise FileError(*(_placed(fault_message(fault), path([*at, *fault["loc"]])) for fault in faults)) from None


def _placed(problem: str, place: str) -> str:
    return f"{place}: {problem[0].lower()}{problem[1:]}" if place else problem


def path(steps: Sequence[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step[:100]}" for step in steps).lstrip(".")
