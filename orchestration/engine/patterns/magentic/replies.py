"""Reading the lead's JSON, whole or as it streams."""

import re
from collections.abc import Callable
from typing import Any

import jiter

from ...calls.streaming import DraftText, Silent
from ...ledger import Assignment, ProgressLedger, Statement, Verdict
from ...messages import Reply
from ...ports import Journal
from ...reply_parsing import Unreadable, read_bool, read_object, read_text, whole_value
from .manager import Opening

_SATISFIED = "is_request_satisfied"
# Anchored, so that a ledger quoted in prose or in unmarked reasoning starts nothing.
_LEDGER_START = re.compile(rf'\s*(?:```\w*\s*)?\{{\s*"{_SATISFIED}"\s*:\s*')
_LEDGER_FIELD = re.compile(f"{_SATISFIED}|is_progress_being_made|instruction_or_question")
_LONGEST_WATCHED = 4000


def read_ledger(reply: Reply) -> ProgressLedger:
    return _ledger(read_object(reply, _SATISFIED))


def read_opening(reply: Reply) -> Opening:
    fields = read_object(reply, "plan")
    facts, plan = read_text(fields.get("facts")), read_text(fields["plan"])
    if not facts or not plan:
        raise Unreadable("it lacked the facts or the plan")
    try:
        return Opening(facts=facts, plan=plan, progress=_ledger(fields.get("progress")))
    except Unreadable:
        return Opening(facts=facts, plan=plan)


def is_ledger(text: str) -> bool:
    return bool(_LEDGER_FIELD.search(text))


def _ledger(fields: Any) -> ProgressLedger:
    if not isinstance(fields, dict):
        raise Unreadable("it was not a JSON object")
    read: dict[str, Any] = {_SATISFIED: _verdict(fields, _SATISFIED)}
    readers = {
        "is_in_loop": _verdict,
        "is_progress_being_made": _verdict,
        "next_speaker": _speaker,
        "instruction_or_question": _statement,
    }
    for name, reader in readers.items():
        try:
            read[name] = reader(fields, name)
        except Unreadable:
            # A satisfied request wins over everything else in the ledger, and nobody needs no instruction.
            nobody = "next_speaker" in read and read["next_speaker"].answer is None
            if not (read[_SATISFIED].answer or nobody):
                raise
    return ProgressLedger(**read, parallel_assignments=_assignments(fields.get("parallel_assignments")))


def _reason_and_answer(fields: dict[str, Any], name: str) -> tuple[str, Any]:
    value = fields.get(name)
    reason, answer = (value.get("reason"), value.get("answer")) if isinstance(value, dict) else ("", value)
    if answer is None:
        raise Unreadable(f"{name} had no answer")
    return read_text(reason), answer


def _verdict(fields: dict[str, Any], name: str) -> Verdict:
    reason, answer = _reason_and_answer(fields, name)
    if (flag := read_bool(answer)) is None:
        raise Unreadable(f"the answer to {name} was neither true nor false")
    return Verdict(reason=reason, answer=flag)


def _statement(fields: dict[str, Any], name: str) -> Statement:
    reason, answer = _reason_and_answer(fields, name)
    return Statement(reason=reason, answer=read_text(answer))


def _speaker(fields: dict[str, Any], name: str) -> Statement:
    """A null that was written means nobody. A field that is missing is a slip."""
    value = fields.get(name)
    if isinstance(value, dict) and value.get("answer", "") is None:
        return Statement(reason=read_text(value.get("reason")), answer=None)
    return _statement(fields, name)


def _assignments(items: Any) -> tuple[Assignment, ...]:
    if isinstance(items, dict):
        items = items.get("answer")
    return tuple(
        Assignment(speaker=read_text(item.get("speaker")), instruction=read_text(item.get("instruction")))
        for item in (items if isinstance(items, list) else [])
        if isinstance(item, dict)
    )


class SatisfactionWatch(Silent):
    """Calls back as soon as a ledger's first field has streamed in whole, if it says yes."""

    def __init__(self, on_satisfied: Callable[[Verdict], None]) -> None:
        self._on_satisfied = on_satisfied
        self._text = ""
        self.satisfied = False

    def text(self, piece: str) -> None:
        if self.satisfied or len(self._text) > _LONGEST_WATCHED:
            return
        self._text += piece
        if "}" in piece and (start := _LEDGER_START.match(self._text)):
            try:
                verdict = _verdict({_SATISFIED: whole_value(self._text, start.end())}, _SATISFIED)
            except Unreadable:
                return
            if verdict.answer:
                self.satisfied = True
                self._on_satisfied(verdict)

    def restart(self) -> None:
        self._text = ""


class OpeningDraft(Silent):
    """Shows the facts and the plan from inside JSON that is still being written."""

    def __init__(self, journal: Journal, key: str) -> None:
        self._drafts = {"facts": DraftText(journal, key, "facts"), "plan": DraftText(journal, key, "plan")}
        self._json = bytearray()
        self._parse_at = 0.0

    def text(self, piece: str) -> None:
        self._json += piece.encode(errors="replace")
        if len(self._json) < self._parse_at:
            return
        # Each parse starts from the top, so they thin out as the text grows, keeping the total linear.
        self._parse_at = len(self._json) * 1.01
        try:
            fields = jiter.from_json(bytes(self._json[self._json.index(b"{") :]), partial_mode="trailing-strings")
        except ValueError:
            return
        for name, draft in self._drafts.items():
            if isinstance(text := fields.get(name), str):
                draft.add(text[draft.length :])

    def restart(self) -> None:
        self._json, self._parse_at = bytearray(), 0
        for draft in self._drafts.values():
            draft.clear()
