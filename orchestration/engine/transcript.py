"""What has been said, and how it looks to one reader."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, Literal

from .messages import Image, Message
from .spec import Member
from .values import Value


class Entry(Value):
    kind: Literal["user", "turn", "note"]
    text: str
    speaker: str = ""
    speaker_id: str = ""
    only_for: str | None = None
    """The one member, beside its speaker, who sees it."""
    images: tuple[Image, ...] = ()
    floor: str | None = None
    """In a Handoff team, who is in charge from here on."""
    essential: bool = False
    """When the context overflows, it is shortened rather than left out."""

    def visible_to(self, reader_id: str | None) -> bool:
        return self.only_for is None or reader_id in (self.only_for, self.speaker_id)


def said_by(member: Member, text: str, *, only_for: str | None = None) -> Entry:
    return Entry(kind="turn", text=text, speaker=member.name, speaker_id=member.id, only_for=only_for)


def note(text: str, *, only_for: str | None = None, floor: str | None = None) -> Entry:
    return Entry(kind="note", text=text, only_for=only_for, floor=floor)


def stored_entries(entries: Iterable[Entry]) -> list[dict[str, Any]]:
    return [entry.model_dump(mode="json", exclude_defaults=True) for entry in entries]


def as_messages(entries: Iterable[Entry], reader_id: str | None) -> list[Message]:
    """Strictly alternating: the reader's own turns are assistant messages, and all between them one user message."""
    messages = []
    for own, neighbours in groupby(entries, lambda entry: entry.kind == "turn" and entry.speaker_id == reader_id):
        group = list(neighbours)
        if own:
            messages.append(Message("assistant", tuple(entry.text for entry in group)))
        else:
            parts = tuple(_labelled(entry, opens_message=not index) for index, entry in enumerate(group))
            messages.append(Message("user", parts, tuple(image for entry in group for image in entry.images)))
    return messages


def _labelled(entry: Entry, *, opens_message: bool) -> str:
    if entry.kind == "turn":
        return f"{entry.speaker} wrote:\n{entry.text}"
    if entry.kind == "user" and not opens_message:
        return f"The user wrote:\n{entry.text}"
    return entry.text
