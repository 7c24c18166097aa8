"""A request before it is fitted to a model's context."""

from collections.abc import Sequence
from dataclasses import dataclass

from .messages import Message, Purpose, ReplySchema, Request, ToolSpec
from .transcript import Entry, as_messages, note

_LEFT_OUT = note("(Earlier messages were left out to fit the context.)")
_CUT = "\n[… shortened to fit the context …]\n"
_LEAST_WORTH_KEEPING = 200


@dataclass(frozen=True)
class Prompt:
    purpose: Purpose
    caller: str
    system: str
    entries: Sequence[Entry]
    reader_id: str | None = None
    """Whose turns become assistant messages."""
    keep: Sequence[Entry] = ()
    """Entries that stay whole when the context overflows: the current task and what is asked now."""
    tool_rounds: Sequence[Sequence[Message]] = ()
    """This turn's tool calls, each with its results."""
    tools: tuple[ToolSpec, ...] = ()
    schema: ReplySchema | None = None
    choices: tuple[str, ...] = ()
    spoken: tuple[str, ...] = ()

    def request(self, room: int | None = None) -> Request:
        """With `room`, a size in characters, the oldest material is left out until the rest fits."""
        entries = [entry for entry in self.entries if entry.visible_to(self.reader_id)]
        rounds = list(self.tool_rounds)
        if room is not None:
            entries, rounds = self._fitted(entries, rounds, room - len(self.system))
        messages = (*as_messages(entries, self.reader_id), *(message for round_ in rounds for message in round_))
        return Request(
            self.system, messages, self.tools, self.schema, self.caller, self.purpose, self.choices, self.spoken
        )

    def _fitted(
        self, entries: list[Entry], rounds: list[Sequence[Message]], room: int
    ) -> tuple[list[Entry], list[Sequence[Message]]]:
        # The last entry ends the user's side of the exchange, so some of it always stays.
        kept = {id(entry) for entry in self.keep}
        room -= sum(len(entry.text) for entry in entries if id(entry) in kept)
        while len(rounds) > 1 and sum(map(_size, rounds)) > room:
            rounds = rounds[1:]
        room -= sum(map(_size, rounds))

        newest_first: list[Entry] = []
        for entry in reversed(entries):
            if id(entry) in kept:
                newest_first.append(entry)
                continue
            if len(entry.text) <= room:
                newest_first.append(entry)
            elif room >= _LEAST_WORTH_KEEPING or not newest_first:
                newest_first.append(_shortened(entry, max(room, _LEAST_WORTH_KEEPING)))
            room -= len(entry.text)
        left_out = [_LEFT_OUT] if len(newest_first) < len(entries) else []
        return left_out + newest_first[::-1], rounds


def size_of(request: Request) -> int:
    return len(request.system) + _size(request.messages)


def _size(messages: Sequence[Message]) -> int:
    return sum(
        sum(map(len, message.parts)) + sum(len(call.arguments) for call in message.tool_calls) for message in messages
    )


def _shortened(entry: Entry, length: int) -> Entry:
    if len(entry.text) <= length:
        return entry
    half = (length - len(_CUT)) // 2
    return entry.model_copy(update={"text": entry.text[:half] + _CUT + entry.text[-half:]})
