"""Limits on what a provider or an MCP server may send. Their SDKs would gather any amount before handing it over."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from typing import cast

import httpx2

MB = 2**20
MAX_MESSAGE_BYTES = 10 * MB
"""For a whole body, or one event of a stream."""
# A token takes up to 400 bytes to stream, so this leaves room for the longest reply that a model can write.
MAX_STREAM_BYTES = 100 * MB
MAX_ERROR_BYTES = MB

type TooLarge = Callable[[int], Exception]
"""From the limit that was passed, in bytes, to the error to raise."""


async def limit_body(too_large: TooLarge, response: httpx2.Response) -> None:
    """A response hook. An error's body is only cut short, since its status and opening still say what is wrong."""
    # The copy unpacks a compressed body, so that it is counted at its full size.
    received = httpx2.Response(response.status_code, headers=response.headers, stream=response.stream)
    response.headers.pop("content-encoding", None)
    response.stream = _Limited(received, too_large)


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, too_large: TooLarge) -> None:
        self._response, self._too_large = response, too_large

    async def __aiter__(self) -> AsyncIterator[bytes]:
        response, total, message = self._response, 0, 0
        failed, has_events = not response.is_success, "event-stream" in response.headers.get("content-type", "")
        source = response.aiter_bytes() if "content-encoding" in response.headers else aiter(self._stream)
        async with aclosing(cast(AsyncGenerator[bytes], source)) as pieces:
            async for piece in pieces:
                if failed and total + len(piece) > MAX_ERROR_BYTES:
                    yield piece[: MAX_ERROR_BYTES - total]
                    return
                total, message = total + len(piece), message + len(piece)
                if message > MAX_MESSAGE_BYTES:
                    raise self._too_large(MAX_MESSAGE_BYTES)
                if total > MAX_STREAM_BYTES:
                    raise self._too_large(MAX_STREAM_BYTES)
                if has_events and (b"\n\n" in piece or b"\n\r\n" in piece):
                    message = 0
                yield piece

    @property
    def _stream(self) -> httpx2.AsyncByteStream:
        return cast(httpx2.AsyncByteStream, self._response.stream)

    async def aclose(self) -> None:
        await self._response.aclose()
