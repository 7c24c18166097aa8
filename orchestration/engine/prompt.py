"""A request before it is fitted to a model's context."""

from collections.abc import Sequence
from dataclasses import dataclass

from .messages import Message, Purpose, ReplySchema, Request, ToolSpec
from .transcript import Entry, as_messages, note

_LEFT_OUT = note("(Earlier messages were left out to fit the context.)")
_CUT = "\n[… shortened to fit the context …]\n"
_LEAST_WORTH_KEEPING = 200
# One long reply must not crowd out those just before it, so this many share the room.
_RECENT = 6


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
        kept = {id(entry) for entry in self.keep}
        room -= sum(len(entry.text) for entry in entries if id(entry) in kept)
        while len(rounds) > 1 and sum(map(_size, rounds)) > room:
            rounds = rounds[1:]
        room -= sum(map(_size, rounds))

        others = [entry for entry in entries if id(entry) not in kept]
        task_at = next((index for index, entry in enumerate(entries) if id(entry) in kept), 0)
        recent = [entry for entry in entries[task_at:] if id(entry) not in kept][-_RECENT:]
        lengths = _shares([entry for entry in others if entry.essential or any(entry is each for each in recent)], room)
        room -= sum(lengths.values())
        for entry in reversed(others):
            if id(entry) not in lengths:
                if room >= min(len(entry.text), _LEAST_WORTH_KEEPING):
                    lengths[id(entry)] = room
                room -= len(entry.text)

        fitted = [
            entry if id(entry) in kept else _shortened(entry, lengths[id(entry)])
            for entry in entries
            if id(entry) in kept or id(entry) in lengths
        ]
        return [_LEFT_OUT] * (len(fitted) < len(entries)) + fitted, rounds


def _shares(entries: Sequence[Entry], room: int) -> dict[int, int]:
    """By entry, how many characters to keep: short ones stay whole, and long ones share the rest equally."""
    lengths = {}
    for done, entry in enumerate(sorted(entries, key=lambda entry: len(entry.text))):
        lengths[id(entry)] = min(len(entry.text), max(room // (len(entries) - done), _LEAST_WORTH_KEEPING))
        room -= lengths[id(entry)]
    return lengths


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
