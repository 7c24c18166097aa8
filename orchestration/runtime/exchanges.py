"""What each call was sent and what it answered, stored so that a conversation's size stays near linear in its text.

Every piece is stored once, under its digest. The list of a request's pieces is itself stored in chained blocks, since
each request repeats the list of the one before.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from orchestration.engine.messages import Image, Message, Reply, ReplySchema, Request, ToolCall, ToolSpec
from orchestration.engine.ports import CallRecord
from orchestration.models import ModelCall, StoredText

from . import rows

_BLOCK = 16
_QUERY_SIZE = 900
_WORTH_CHECKING_FIRST = 50


@dataclass(frozen=True)
class Exchange:
    request: Request
    reply: Reply | None
    error: str


class Packer:
    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self._blocks: dict[str, list[Any]] = {}

    def pack(self, call: CallRecord) -> str:
        request = call.request
        pieces = [piece for message in request.messages for piece in self._pieces(message)]
        chain = None
        for start in range(0, len(pieces), _BLOCK):
            chain = self._json([chain, block := pieces[start : start + _BLOCK]])
            self._blocks[chain] = block
        offer = {"tools": [asdict(tool) for tool in request.tools], "schema": request.schema and asdict(request.schema)}
        reply = call.reply and call.reply.model_dump(mode="json", exclude={"extras", "text"}, exclude_defaults=True)
        return self._json(
            {
                "system": self._text(request.system),
                "offer": self._json(offer),
                "messages": chain,
                "reply": reply,
                "text": self._text(call.reply.text if call.reply else ""),
                "error": call.error,
            }
        )

    def store(self, conversation_id: int, already_stored: set[str]) -> None:
        new = self.texts.keys() - already_stored
        if len(new) > _WORTH_CHECKING_FIRST:
            # A block is only ever stored with its pieces, so they need no looking up.
            for (digest,) in _rows(conversation_id, new & self._blocks.keys(), "digest"):
                new -= {digest, *(piece for piece in self._blocks[digest] if isinstance(piece, str))}
        texts = [{"conversation_id": conversation_id, "digest": digest, "text": self.texts[digest]} for digest in new]
        rows.insert(StoredText, texts, unless_present=True)

    def _pieces(self, message: Message) -> list[Any]:
        """A message's head is a list, and each part of its text a digest."""
        head: list[str] = [message.role]
        if message.images or message.tool_calls or message.tool_call_id:
            images, calls = ([each.model_dump() for each in group] for group in (message.images, message.tool_calls))
            head.append(self._json([images, calls, message.tool_call_id]))
        return [head, *map(self._text, message.parts)]

    def _json(self, value: Any) -> str:
        return self._text(json.dumps(value, separators=(",", ":")))

    def _text(self, text: str) -> str:
        digest = hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
        self.texts[digest] = text
        return digest


def load_exchange(call: ModelCall) -> Exchange | None:
    """None once the call's conversation has been deleted."""
    if call.run is None:
        return None
    conversation_id = call.run.conversation_id
    texts: dict[str, str] = {}

    def fetch(*digests: str) -> Any:
        texts.update(_rows(conversation_id, set(digests) - texts.keys(), "digest", "text"))
        return json.loads(texts[digests[0]])

    head = fetch(call.exchange)
    pieces: list[Any] = []
    chain = head["messages"]
    while chain:
        chain, block = fetch(chain)
        pieces[:0] = block
    quoted = (digest for piece in pieces for digest in (piece[1:] if isinstance(piece, list) else [piece]))
    offer = fetch(head["offer"], head["system"], head["text"], *quoted)

    tools = tuple(ToolSpec(**tool) for tool in offer["tools"])
    schema = offer["schema"] and ReplySchema(**offer["schema"])
    request = Request(texts[head["system"]], _messages(pieces, texts), tools, schema)
    reply = None if head["reply"] is None else Reply.model_validate({**head["reply"], "text": texts[head["text"]]})
    return Exchange(request, reply, head["error"])


def _messages(pieces: list[Any], texts: dict[str, str]) -> tuple[Message, ...]:
    messages: list[Message] = []
    for piece in pieces:
        if isinstance(piece, str):
            messages[-1] = replace(messages[-1], parts=(*messages[-1].parts, texts[piece]))
            continue
        images, calls, call_id = json.loads(texts[piece[1]]) if piece[1:] else ([], [], "")
        images, calls = tuple(Image(**image) for image in images), tuple(ToolCall(**call) for call in calls)
        messages.append(Message(piece[0], (), images, calls, call_id))
    return tuple(messages)


def _rows(conversation_id: int, digests: Iterable[str], *columns: str) -> list[Any]:
    wanted, stored = list(digests), StoredText.objects.filter(conversation_id=conversation_id).values_list(*columns)
    chunks = (wanted[start : start + _QUERY_SIZE] for start in range(0, len(wanted), _QUERY_SIZE))
    return [row for chunk in chunks for row in stored.filter(digest__in=chunk)]
