"""Reads one reply from a Copilot session's events."""

import json
from collections.abc import Iterator

from orchestration.engine.messages import ToolCall
from orchestration.engine.ports import Listener

from ..endpoint import Endpoint
from ..faults import Rejection
from ..wire.common import Json, Reader, believable_tokens, plain_finish_reason


class CopilotReader(Reader):
    def __init__(self, endpoint: Endpoint, listener: Listener) -> None:
        super().__init__(endpoint, listener)
        self.finished = False
        self._requests: list[Json] = []
        self._as_written: dict[str, list[str]] = {}

    def on_event(self, event: Json) -> None:
        data = event.get("data") or {}
        match event["type"]:
            case "assistant.message_delta":
                self.splitter.content(data["deltaContent"])
            case "assistant.reasoning_delta":
                self.splitter.reasoning(data["deltaContent"])
            case "assistant.tool_call_delta":
                self._as_written.setdefault(data["toolCallId"], []).append(self.counted(data.get("inputDelta") or ""))
            case "assistant.usage":
                self._read_usage(data)
            case "assistant.message":
                self._requests = data.get("toolRequests") or []
                self.finished = True
            case "session.idle":
                self.finished = True
            # The first failure ends the session, so that retries are the engine's and the user sees them.
            case "model.call_failure" | "session.error":
                raise Rejection(_error(data), data.get("statusCode"))

    def _read_usage(self, data: Json) -> None:
        self.finish_reason = plain_finish_reason(data.get("finishReason"))
        self.tokens = believable_tokens(
            data.get("inputTokens"),
            data.get("outputTokens"),
            cached=data.get("cacheReadTokens"),
            cache_written=data.get("cacheWriteTokens"),
        )

    def tool_calls(self) -> Iterator[ToolCall]:
        for request in self._requests:
            # The runtime clears arguments that are not JSON, and the tool must not run without them.
            written = "".join(self._as_written.get(request["toolCallId"], ())) or json.dumps(
                request.get("arguments") or {}
            )
            yield ToolCall(id=request["toolCallId"], name=request["name"], arguments=written)

    def extras(self) -> Json:
        return {}


def _error(data: Json) -> object:
    """The runtime passes the provider's error on as JSON text."""
    said = data.get("errorMessage") or data.get("message") or ""
    try:
        return json.loads(said)
    except ValueError:
        return {"message": said, "code": data.get("errorCode")}
