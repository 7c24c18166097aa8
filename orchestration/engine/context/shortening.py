"""Cutting one long text down to its opening, its end and the passages that bear on the task."""

import json
from collections.abc import Sequence
from dataclasses import replace

from ..entries import Entry
from ..messages import Message, ToolCall
from ..sources import label_cut_off
from .passages import best_matches, split
from .sizes import entry_tokens, message_tokens, shares, tokens

LEAST_WORTH_KEEPING = 60
_GAP = "\n[… characters {} to {} left out to fit the context …]\n"
_GAP_TOKENS = 28
_MOST_MATCHES = 8


def shortened(text: str, size: int, task: str) -> str:
    """At most `size` tokens, but never less than the note of what is missing."""
    if len(text) <= size or (whole := tokens(text)) <= size:
        return text
    length = min(max(len(text) * size // whole // 6, 40), 600)
    passages = dict(split(text, length))
    kept: dict[int, str] = {}
    size -= _GAP_TOKENS
    for offset in [0, max(passages), *best_matches(passages, task, _MOST_MATCHES)]:
        cost = tokens(passages[offset]) + _GAP_TOKENS * bool(kept)
        if offset not in kept and cost <= size:
            kept[offset], size = passages[offset], size - cost
    for offset, passage in passages.items():
        if offset not in kept:
            if (size := size - tokens(passage)) < 0:
                break
            kept[offset] = passage

    pieces, end = [], 0
    for offset, piece in [*sorted(kept.items()), (len(text), "")]:
        pieces += [label_cut_off(text, end, offset), _GAP.format(end, offset) * (offset > end), piece]
        end = offset + len(piece)
    return "".join(pieces)


def shortened_entry(entry: Entry, size: int, task: str, *, whole_text: bool = False) -> Entry:
    frame = entry_tokens(entry.model_copy(update={"text": "", "files": ("",) * len(entry.files)}))
    text = entry.text if whole_text else shortened(entry.text, size - frame, task)
    sizes = shares([tokens(file) for file in entry.files], size - frame - tokens(text))
    files = tuple(shortened(file, size, task) for file, size in zip(entry.files, sizes, strict=True))
    return entry.model_copy(update={"text": text, "files": files})


def shortened_entries(entries: Sequence[Entry], room: int, task: str) -> list[Entry]:
    sizes = shares([entry_tokens(entry) for entry in entries], room)
    return [shortened_entry(entry, size, task) for entry, size in zip(entries, sizes, strict=True)]


def shortened_rounds(rounds: Sequence[Sequence[Message]], room: int, task: str) -> list[list[Message]]:
    """Every call keeps its result. The oldest rounds go, whole, only when their shares would be too small to read."""
    while len(rounds) > 1 and sum(map(len, rounds)) * 2 * LEAST_WORTH_KEEPING > room:
        rounds = rounds[1:]
    sizes = iter(shares([message_tokens([message]) for round_ in rounds for message in round_], room))
    return [[_shortened_message(message, next(sizes), task) for message in round_] for round_ in rounds]


def _shortened_message(message: Message, size: int, task: str) -> Message:
    if message_tokens([message]) <= size:
        return message
    size -= message_tokens([replace(message, parts=(), tool_calls=())])
    text_size, *sizes = shares([tokens(message.text), *(tokens(call.arguments) for call in message.tool_calls)], size)
    calls = tuple(_shortened_call(call, size) for call, size in zip(message.tool_calls, sizes, strict=True))
    return replace(message, parts=(shortened(message.text, text_size, task),) * bool(message.text), tool_calls=calls)


def _shortened_call(call: ToolCall, size: int) -> ToolCall:
    """Its arguments stay a JSON object, which providers insist on."""
    if tokens(call.arguments) <= size:
        return call
    arguments = json.loads(call.arguments)
    each = size // (2 * len(arguments) or 1)
    cut = {
        name: value if tokens(str(value)) <= max(each, _GAP_TOKENS) else shortened(str(value), each, "")
        for name, value in arguments.items()
    }
    return call.model_copy(update={"arguments": json.dumps(cut, ensure_ascii=False)})
