import time
from typing import Any

from channels.middleware import BaseMiddleware

from orchestration.access import user_for_token
from orchestration.runtime.database import UNREACHABLE, in_database

from .errors import refusal
from .gateway import Refusal
from .streams import StreamFault

RECHECK_SECONDS = 3
REVOKED = "This token was revoked, or its owner deactivated, before the answer was complete."


class WhileTheTokenHolds(BaseMiddleware):
    """A stream or a long poll outlives the check at its start, so revoking its token has to end it here."""

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> Any:
        scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")
        if scheme.lower() != "bearer":
            return await self.inner(scope, receive, send)
        fault = StreamFault()
        return await self.inner({**scope, StreamFault.KEY: fault}, receive, _Answer(token.strip(), send, fault).send)


class _Answer:
    def __init__(self, token: str, send: Any, fault: StreamFault) -> None:
        self._token, self._send, self._fault = token, send, fault
        self._checked_at = time.monotonic()
        self._started = self._cut_off = self._is_stream = False
        self._between_events = True

    async def send(self, message: dict[str, Any]) -> None:
        if self._cut_off:
            return
        if self._can_be_ended() and not await self._token_holds():
            await self._end()
        else:
            self._note(message)
            await self._send(message)

    def _note(self, message: dict[str, Any]) -> None:
        self._started = True
        self._is_stream |= any(value.startswith(b"text/event-stream") for _, value in message.get("headers", ()))
        if body := message.get("body"):
            self._between_events = body.endswith((b"\n\n", b"\r\n\r\n"))

    def _can_be_ended(self) -> bool:
        """Only where the caller can be told. Any other answer that is cut short would pass for a whole one."""
        return not self._started or (self._is_stream and self._between_events)

    async def _token_holds(self) -> bool:
        if time.monotonic() - self._checked_at <= RECHECK_SECONDS:
            return True
        self._checked_at = time.monotonic()
        try:
            return await in_database(user_for_token, self._token) is not None
        except UNREACHABLE:
            return True

    async def _end(self) -> None:
        """The server then tells the application that its client has gone."""
        self._cut_off, error = True, Refusal(401, "invalid_api_key", REVOKED).body
        if self._started:
            body = self._fault.frame(error)
        else:
            headers, body = [(b"Content-Type", b"application/json")], refusal(401, REVOKED, **error).content
            await self._send({"type": "http.response.start", "status": 401, "headers": headers})
        await self._send({"type": "http.response.body", "body": body})
