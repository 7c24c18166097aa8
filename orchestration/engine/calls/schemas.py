"""The reply schemas. A reason comes before its answer, because a model writes fields in the schema's order."""

from collections.abc import Sequence
from typing import Any

from ..messages import ReplySchema

TEXT = {"type": "string"}
FLAG = {"type": "boolean"}


def strict_object(**properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _one_of(names: Sequence[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(names)}


def _one_or_none(names: Sequence[str]) -> dict[str, Any]:
    return {"anyOf": [_one_of(names), {"type": "null"}]}


def speaker_choice(names: Sequence[str]) -> ReplySchema:
    next_speaker = _one_or_none(names)
    return ReplySchema("speaker_choice", strict_object(reason=TEXT, finished=FLAG, next_speaker=next_speaker))


def branch_choice(labels: Sequence[str]) -> ReplySchema:
    return ReplySchema("branch_choice", strict_object(reason=TEXT, option=_one_of(labels)))


def progress_ledger(names: Sequence[str], *, parallel: bool, may_give_up: bool = False) -> ReplySchema:
    fields = {
        "is_request_satisfied": strict_object(reason=TEXT, answer=FLAG),
        "is_in_loop": strict_object(reason=TEXT, answer=FLAG),
        "is_progress_being_made": strict_object(reason=TEXT, answer=FLAG),
        "next_speaker": strict_object(reason=TEXT, answer=(_one_or_none if may_give_up else _one_of)(names)),
        "instruction_or_question": strict_object(reason=TEXT, answer=TEXT),
    }
    if parallel:
        assignment = strict_object(speaker=_one_of(names), instruction=TEXT)
        fields["parallel_assignments"] = {"type": "array", "items": assignment}
    return ReplySchema("progress_ledger", strict_object(**fields))


def opening(names: Sequence[str], *, parallel: bool) -> ReplySchema:
    progress = progress_ledger(names, parallel=parallel).schema
    return ReplySchema("opening", strict_object(facts=TEXT, plan=TEXT, progress=progress))
