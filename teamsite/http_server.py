"""Daphne, made safe for large requests.

Left alone it accepts a body of any size, parses uploads on the event loop only to drop the result, and then copies the
whole body into memory, all before the application can refuse it.
"""

import asyncio
from functools import partial
from io import BytesIO
from typing import IO, Any

from daphne import http_protocol, server
from django.conf import settings

from orchestration.engine import limits

from .refusals import MB, TOO_LARGE, refusal

# Most clients read no answer until they have sent everything, so a refused body is read and dropped for this long.
LINGER_SECONDS = 30


class BoundedRequest(http_protocol.WebRequest):
    refused = False
    large_body: IO[bytes] | None = None
    content: IO[bytes]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, parsePOSTFormSubmission=False, **kwargs)

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        self.room = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if (self.getHeader(b"Content-Type") or b"").lower().startswith(b"multipart/form-data"):
            self.room += limits.MAX_ATTACHMENTS * limits.MAX_ATTACHMENT_BYTES
        if length and length > self.room:
            self._refuse()

    def handleContentChunk(self, data: bytes) -> None:
        if self.refused:
            return
        self.room -= len(data)
        if self.room < 0:
            self._refuse()
        else:
            super().handleContentChunk(data)

    def _refuse(self) -> None:
        self.refused = True
        self.requestHeaders.removeHeader(b"Expect")
        answer = refusal(413, TOO_LARGE, for_program=self.requestHeaders.hasHeader(b"Authorization"))
        answer["Content-Length"], answer["Connection"] = len(answer.content), "close"
        self.transport.write(b"HTTP/1.1 413 Content Too Large\r\n" + answer.serialize())
        self.channel.callLater(LINGER_SECONDS, self.transport.loseConnection)

    def process(self) -> None:
        if self.refused:
            self.transport.loseConnection()
            return
        if not isinstance(self.content, BytesIO):
            self.large_body, self.content = self.content, BytesIO()
        super().process()


async def _feed_from_disk(application: Any, body: IO[bytes], scope: dict[str, Any], receive: Any, send: Any) -> None:
    async def next_piece() -> dict[str, Any]:
        if not body.closed and (piece := await asyncio.to_thread(body.read, MB)):
            return {"type": "http.request", "body": piece, "more_body": True}
        body.close()
        return await receive()

    with body:
        await application(scope, next_piece, send)


def _start(application: Any, scope: dict[str, Any], receive: Any, send: Any) -> Any:
    if body := scope.pop("large_body", None):
        return _feed_from_disk(application, body, scope, receive, send)
    return application(scope, receive, send)


class Server(server.Server):
    def __init__(self, application: Any, **options: Any) -> None:
        # Room for the longest message however JSON escapes it; Daphne's default is 1 MB.
        options = {"websocket_max_message_size": 4 * MB, "websocket_max_frame_size": 4 * MB, **options}
        super().__init__(partial(_start, application), **options)
        # Daphne has no option for its request class.
        http_protocol.WebRequest = BoundedRequest

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        if body := getattr(protocol, "large_body", None):
            scope["large_body"] = body
        return super().create_application(protocol, scope)
