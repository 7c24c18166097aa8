"""A model behind an OpenAI-compatible API."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from orchestration.adapters.prices import Price
from orchestration.engine.messages import Reply, Request
from orchestration.engine.ports import Listener, Model
from orchestration.engine.usage import Tokens

from . import transport
from .chat import CHAT
from .endpoint import Endpoint
from .faults import Rejection, not_an_api
from .responses import RESPONSES
from .tailoring import read_images, tailor
from .wire import Json

WIRE_FORMATS = {"chat": CHAT, "responses": RESPONSES}

# What a call can do without, and how a provider's complaint about each one reads.
_DISPENSABLE = {
    "stream_options": r"stream_options|include_usage",
    "include": r"encrypted.content|\binclude\b",
    "schema": r"response.format|schema|text\.format|structured.output|grammar",
    "images": r"image|vision|multi.?modal|content.{0,30}string",
}
# llama.cpp answers 500 to what it does not support, and OpenRouter 404.
_COMPLAINTS = (400, 404, 413, 415, 422, 500, 501)

_refusals: dict[tuple[str, str], set[str]] = {}


@dataclass
class RemoteModel:
    endpoint: Endpoint
    price: Price | None = None
    fallback: Model | None = None
    files_dir: Path | None = None
    streamed: bool = True
    """Whether the last reply came as a stream."""

    @property
    def name(self) -> str:
        return self.endpoint.name

    @property
    def model_name(self) -> str:
        return self.endpoint.model

    @property
    def refused(self) -> set[str]:
        """What this process has learnt to leave out."""
        return _refusals.setdefault((self.endpoint.base_url, self.endpoint.origin), set())

    def cost(self, tokens: Tokens) -> float | None:
        return self.price.of(tokens) if self.price else None

    async def complete(self, request: Request, listener: Listener) -> Reply:
        try:
            async with transport.place_in_line(self.endpoint), asyncio.timeout(self.endpoint.deadline):
                return await self._negotiate(request, listener)
        except TimeoutError:
            raise self.endpoint.overdue() from None

    async def _negotiate(self, request: Request, listener: Listener) -> Reply:
        """Ask, and ask again without whatever dispensable part the provider objects to."""
        left_out = set(self.refused)
        images = await read_images(request, self.files_dir) if self.endpoint.accepts_images else {}
        while True:
            offered = {
                "stream_options": self.endpoint.wire_format == "chat",
                "include": self.endpoint.wire_format == "responses" and request.tools,
                "schema": request.schema,
                "images": images,
            }
            try:
                reply = await self._ask(self._body(request, images, left_out), listener)
            except Rejection as rejection:
                sent = [part for part, present in offered.items() if present and part not in left_out]
                left_out.add(self._culprit(rejection, sent))
                listener.restart()
            else:
                # One unreadable image says nothing about the next.
                self.refused.update(left_out - {"images"})
                return reply

    def _culprit(self, rejection: Rejection, sent: list[str]) -> str:
        fault = rejection.explain(self.endpoint)
        if rejection.status in _COMPLAINTS and fault.kind != "refused":
            for part in sent:
                if rejection.mentions(_DISPENSABLE[part]):
                    return part
        raise fault from None

    def _body(self, request: Request, images: Mapping[str, str], left_out: set[str]) -> Json:
        if "images" in left_out:
            images = {}
        if "schema" in left_out or request.tools:
            request = replace(request, schema=None)
        encode = WIRE_FORMATS[self.endpoint.wire_format].encode
        body = _merged(encode(self.endpoint, tailor(request, self.endpoint, images), images), self.endpoint.extra_body)
        return {field: value for field, value in body.items() if field not in left_out}

    async def _ask(self, body: Json, listener: Listener) -> Reply:
        wire = WIRE_FORMATS[self.endpoint.wire_format]
        reader = wire.reader(self.endpoint, listener)
        try:
            self.streamed = await transport.stream(self.endpoint, wire.path, body, reader.hear)
            return reader.reply()
        except (AttributeError, KeyError, TypeError, ValueError) as surprise:
            raise not_an_api(self.endpoint) from surprise


def _merged(body: Json, extra: Json) -> Json:
    """Objects merge, so that `reasoning` or `text` in the extra fields adds to ours."""
    return body | {
        field: body[field] | value if isinstance(value, dict) and isinstance(body.get(field), dict) else value
        for field, value in extra.items()
    }
