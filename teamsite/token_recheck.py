import time
from typing import Any

from channels.middleware import BaseMiddleware

from orchestration.api.auth import user_for_token
from orchestration.api.errors import NO_TOKEN, refusal
from orchestration.runtime.database import UNREACHABLE, in_database

RECHECK_SECONDS = 3


class WhileTheTokenHolds(BaseMiddleware):
    """A stream or a long poll outlives the check at its start, so revoking its token has to end it here."""

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> Any:
        scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")
        return await self.inner(
            scope, receive, _Answer(token.strip(), send).send if scheme.lower() == "bearer" else send
        )


class _Answer:
    def __init__(self, token: str, send: Any) -> None:
        self._token, self._send = token, send
        self._checked_at = time.monotonic()
        self._started = self._cut_off = False

    async def send(self, message: dict[str, Any]) -> None:
        if self._cut_off:
            return
        if time.monotonic() - self._checked_at > RECHECK_SECONDS and not await self._token_holds():
            await self._end()
        else:
            self._started = True
            await self._send(message)

    async def _token_holds(self) -> bool:
        self._checked_at = time.monotonic()
        try:
            return await in_database(user_for_token, self._token) is not None
        except UNREACHABLE:
            return True

    async def _end(self) -> None:
        """The server then tells the application that its client has gone."""
        self._cut_off, body = True, b""
        if not self._started:
            headers, body = [(b"Content-Type", b"application/json")], refusal(401, NO_TOKEN).content
            await self._send({"type": "http.response.start", "status": 401, "headers": headers})
        await self._send({"type": "http.response.body", "body": body})
