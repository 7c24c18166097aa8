"""Server-sent events."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from django.http import StreamingHttpResponse

from orchestration.models import Event, Run
from orchestration.runtime.live.subscribe import Delta, follow_run

KEEP_ALIVE = ": keep-alive\n\n"
_JSON_RPC_INTERNAL_ERROR = -32603


def event_stream(frames: AsyncIterator[str]) -> StreamingHttpResponse:
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(frames, content_type="text/event-stream", headers=headers)


def data_frame(data: dict[str, Any]) -> str:
    return f"data: {json.dumps(data)}\n\n"


@dataclass
class StreamFault:
    """How a stream says that it was cut off, since its status has been sent. It is in the request's scope."""

    KEY = "teamsite.stream_fault"

    mcp_request_id: int | str | None = None

    def frame(self, body: dict[str, Any]) -> bytes:
        """`body` is a `Refusal`'s."""
        if self.mcp_request_id is None:
            return data_frame({"type": "error", **body}).encode()
        error = {"code": _JSON_RPC_INTERNAL_ERROR, "message": body["error"]["message"]}
        return data_frame({"jsonrpc": "2.0", "id": self.mcp_request_id, "error": error}).encode()


def event_json(event: Event) -> dict[str, Any]:
    return {"seq": event.seq, "type": event.type, **event.data, "at": event.created_at.isoformat()}


async def run_as_stream(run: Run, after_seq: int) -> AsyncIterator[str]:
    async with aclosing(follow_run(run, after_seq)) as batches:
        async for batch in batches:
            yield "".join(map(_frame, batch)) or KEEP_ALIVE


def _frame(item: Event | Delta) -> str:
    if isinstance(item, Event):
        return f"id: {item.seq}\n{data_frame(event_json(item))}"
    # A reader that only joins the `delta` texts must not get reasoning or a plan mixed into a reply.
    kind = "delta" if item.field == "text" else f"{item.field}_delta"
    return data_frame({"type": kind, "key": item.key, "offset": item.offset, "text": item.text})
