"""Searching stored files, each of which is indexed when it is first searched."""

import asyncio
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from orchestration.engine.errors import ToolError

from ..disk import disk_problem
from ..documents.reading import READ_SECONDS
from ..fair_pool import FILE_WORK, FairPool
from .embedder import Embedder, EmbeddingError, Meaning
from .file_index import FileIndex, best_passages
from .passages import Passage

MOST_EMBEDDED_CHARACTERS = 2_000_000
EMBEDDING_WAIT_SECONDS = 5
# Text up to this length takes some hundredths of a second, and so is searched without waiting for a turn.
_SHORT_CHARACTERS = 100_000

_EMBEDDING = FairPool("embedding", shared=1, reserved=1)
_under_way: dict[tuple[FileIndex, str], tuple[float, Future[None]]] = {}


async def search(
    owner: int, files: Sequence[FileIndex], query: str, limit: int, embedder: Embedder | None
) -> tuple[list[tuple[str, Passage]], str]:
    """The best passages with the names of their files, and a caveat if the embedder could not do its part."""
    is_short = sum(file.characters for file in files) <= _SHORT_CHARACTERS

    async def in_turn[T](work: Callable[..., T], *arguments: Any) -> T:
        if is_short:
            return await asyncio.to_thread(work, *arguments)
        return await asyncio.wrap_future(FILE_WORK.submit(owner, work, *arguments))

    try:
        for file in (each for each in files if not each.has_keywords()):
            is_long = file.characters > _SHORT_CHARACTERS
            await in_turn(file.make_keywords_in_subprocess if is_long else file.make_keywords)
        meaning, caveat = await _meaning(owner, files, query, embedder) if embedder else (None, "")
        return await in_turn(best_passages, files, query, limit, embedder.identity if embedder else "", meaning), caveat
    except subprocess.TimeoutExpired:
        raise ToolError(f"Indexing “{file.name}” takes over {READ_SECONDS} seconds. Name another file.") from None
    except OSError as error:
        broke_off = "The search broke off. A file may have been replaced meanwhile, so try again."
        raise ToolError(disk_problem(error) or broke_off) from None


async def _meaning(
    owner: int, files: Sequence[FileIndex], query: str, embedder: Embedder
) -> tuple[Meaning | None, str]:
    def lacking() -> list[FileIndex]:
        return [file for file in files if not file.has_vectors(embedder.identity)]

    wanted = sorted(lacking(), key=lambda file: file.characters)
    try:
        embedder.require_model()
        jobs = [_embedding(owner, file, embedder) for file in wanted if file.characters <= MOST_EMBEDDED_CHARACTERS]
        for deadline, job in jobs:
            # The job goes on, for the next search.
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(job)), deadline - time.monotonic())
        without = [f"“{file.name}”" for file in lacking()]
        meaning = await asyncio.to_thread(embedder.meaning, query) if len(without) < len(files) else None
    except EmbeddingError as error:
        return None, f"Only keywords were searched. {error}"
    return meaning, f"Only keywords were searched in {', '.join(without)}." if without else ""


def _embedding(owner: int, file: FileIndex, embedder: Embedder) -> tuple[float, Future[None]]:
    """Until when searches wait for the file's vectors, and the job that makes them."""
    key = file, embedder.identity
    if not (found := _under_way.get(key)):
        job = _EMBEDDING.submit(owner, file.make_vectors, embedder)
        found = _under_way[key] = time.monotonic() + EMBEDDING_WAIT_SECONDS, job
        job.add_done_callback(lambda _: _under_way.pop(key, None))
    return found
