"""Sizes in tokens. No provider's tokenizer is at hand, so they are estimates that err on the high side."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ..entries import Entry
from ..messages import Message, Request, ToolSpec

# Counted by pieces, since figures, code and most scripts take far more tokens for their length than English does.
_TOKEN = re.compile(r"[A-Za-z][a-z]{0,6}|[\u0080-\u07ff]{1,2}|\s{2,8}|\S|\n")
_FRAME = 16
"""What a chat template or a tag adds around one piece of text."""
_IMAGE = 300
_LONGEST_REMEMBERED = 2000
_LONGEST_USUAL_REPLY = 8192


def tokens(text: str) -> int:
    return _remembered_count(text) if len(text) <= _LONGEST_REMEMBERED else _count(text)


def _count(text: str) -> int:
    return len(_TOKEN.findall(text))


# Each request repeats the texts of the one before.
_remembered_count = lru_cache(4096)(_count)


def entry_tokens(entry: Entry) -> int:
    texts = (entry.text + entry.speaker + (entry.source if entry.kind == "tool" else ""), *entry.files)
    return sum(tokens(text) + _FRAME for text in texts) + _IMAGE * len(entry.images)


def message_tokens(messages: Iterable[Message]) -> int:
    return sum(sum(map(tokens, _texts(each))) + _FRAME + _IMAGE * len(each.images) for each in messages)


def preamble_tokens(system: str, tools: Sequence[ToolSpec]) -> int:
    # Templates explain how to call tools, and many add a header of their own to the system message.
    return tokens(system) + tokens(_described(tools)) + _FRAME * (8 if tools else 3)


def request_tokens(request: Request) -> int:
    return preamble_tokens(request.system, request.tools) + message_tokens(request.messages)


def most_tokens(request: Request) -> int:
    """Never less than `request_tokens`, and nearly free."""
    frames = sum(_FRAME + _IMAGE * len(message.images) for message in request.messages) + _FRAME * 8
    return characters(request) + len(_described(request.tools)) + frames


def characters(request: Request) -> int:
    return len(request.system) + sum(len(text) for message in request.messages for text in _texts(message))


def room_in(context: int, max_output: int | None) -> int:
    """How much of a context a request may take, so that the reply has the rest."""
    usual = min(context // 4, _LONGEST_USUAL_REPLY)
    return context - min(max(usual, max_output or 0), context // 2)


def shares(sizes: Sequence[int], room: int) -> list[int]:
    """How much of the room each gets: the small ones all that they need, and the large ones equal parts of the rest."""
    given = [0] * len(sizes)
    for done, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        given[index] = min(sizes[index], max(room, 0) // (len(sizes) - done))
        room -= given[index]
    return given


def _texts(message: Message) -> list[str]:
    return [*message.parts, *(call.name + call.arguments for call in message.tool_calls)]


def _described(tools: Sequence[ToolSpec]) -> str:
    return "".join(json.dumps([tool.name, tool.description, tool.parameters], ensure_ascii=False) for tool in tools)
