"""Reading replies in fewer, larger pieces when many stream at once. Waking up for a word costs more than reading it."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import cast

import httpx2

_CROWD = 40
_PAUSE_FOR_EACH_MORE = 0.002
_LONGEST_PAUSE = 0.1
# A read this large has fallen behind, or holds a reply that came all at once.
_FULL_READ = 8192


class Paced(httpx2.AsyncByteStream):
    _open = 0

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        Paced._open += 1
        try:
            async with aclosing(cast(AsyncGenerator[bytes], aiter(self._stream))) as reads:
                async for data in reads:
                    yield data
                    if Paced._open > _CROWD and len(data) < _FULL_READ and b"[DONE]" not in data:
                        await asyncio.sleep(min(_LONGEST_PAUSE, _PAUSE_FOR_EACH_MORE * (Paced._open - _CROWD)))
        finally:
            Paced._open -= 1

    async def aclose(self) -> None:
        await self._stream.aclose()
