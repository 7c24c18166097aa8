"""A model behind a provider's OpenAI-compatible API."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from typing import Any

lazy import numpy as np

from orchestration.engine.calls.rate_limits import LONGEST_WAIT_SECONDS
from orchestration.engine.errors import ModelError

from ..providers.endpoint import Endpoint
from ..providers.faults import Rejection, not_an_api
from .embedder import Embedder, EmbeddingError
lazy from ..providers import transport

QUERY_SECONDS = 15
_BATCH = 32
_WAITS = (1, 4, 15)


class RemoteEmbedder(Embedder):
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = replace(endpoint, wire_format="chat")
        self.identity = f"{endpoint.model} at {endpoint.host}"

    def _embed(self, texts: Sequence[str], *, is_urgent: bool, is_query: bool = False) -> np.ndarray:
        try:
            return asyncio.run(self._all(texts, is_urgent))
        except ModelError as fault:
            raise EmbeddingError(f"The embedding model “{self._endpoint.model}” failed. {fault}") from None

    async def _all(self, texts: Sequence[str], is_urgent: bool) -> np.ndarray:
        try:
            return np.concatenate([await self._rows(each, is_urgent) for each in batched(texts, _BATCH, strict=False)])
        finally:
            await transport.close_client()

    async def _rows(self, texts: Sequence[str], is_urgent: bool) -> np.ndarray:
        """A search goes on by keywords rather than wait out a rate limit."""
        for wait in () if is_urgent else _WAITS:
            try:
                return await self._ask(texts, self._endpoint.deadline)
            except ModelError as fault:
                if fault.kind != "limited" or (fault.retry_after or 0) > LONGEST_WAIT_SECONDS:
                    raise
                await asyncio.sleep(fault.retry_after or wait)
        return await self._ask(texts, QUERY_SECONDS if is_urgent else self._endpoint.deadline)

    async def _ask(self, texts: Sequence[str], seconds: float) -> np.ndarray:
        body = {"model": self._endpoint.model, "input": list(texts)}
        try:
            async with asyncio.timeout(seconds):
                return _rows_of(await transport.fetch(self._endpoint, "embeddings", body), len(texts))
        except Rejection as rejection:
            raise rejection.explain(self._endpoint) from None
        except TimeoutError:
            raise ModelError("passing", f"{self._endpoint.host} did not answer within {seconds:g} seconds.") from None
        except AttributeError, KeyError, TypeError, ValueError:
            raise not_an_api(self._endpoint) from None


def _rows_of(answer: Any, count: int) -> np.ndarray:
    if answer.get("error"):
        raise Rejection(answer)
    items = sorted(answer["data"], key=lambda item: item.get("index") or 0)
    rows = np.array([item["embedding"] for item in items], np.float32)
    if rows.ndim != 2 or len(rows) != count or not rows.size or not np.isfinite(rows).all():
        raise ValueError
    return rows
