"""The index of one stored file, kept in its folder. As a subprocess it makes that of the file on standard input."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from itertools import islice
from pathlib import Path
from zlib import crc32

from ..disk import CANNOT_WRITE, write_at_once
from ..documents import reader
from . import INDEX_VERSION, keywords
from .embedder import Embedder, Meaning
from .index import Index, search
from .passages import Passage, split


@dataclass(frozen=True)
class FileIndex:
    original: Path
    name: str
    characters: int
    readers_version: int

    def _path(self, part: str) -> Path:
        """Another one once the file's text has been read anew."""
        return self.original.with_name(f"search-{INDEX_VERSION}-{self.readers_version}-{self.characters}.{part}")

    def _vectors_path(self, identity: str) -> Path:
        return self._path(f"vectors-{crc32(identity.encode()):08x}")

    def has_keywords(self) -> bool:
        return self._path("keywords").exists()

    def has_vectors(self, identity: str) -> bool:
        return self._vectors_path(identity).exists()

    def make_keywords(self) -> None:
        passages = list(split(reader.text_of(self.original), self.name))
        lines = (json.dumps(astuple(passage), ensure_ascii=False).encode() for passage in passages)
        write_at_once(self._path("passages"), b"\n".join(lines))
        write_at_once(self._path("keywords"), keywords.encode(passages, self.name))

    def make_keywords_in_subprocess(self) -> None:
        """A thread would keep the interpreter from everyone else. Raises `TimeoutExpired` and `OSError`."""
        given = asdict(self) | {"original": str(self.original.resolve())}
        if not self.has_keywords():
            code = reader.run_module(__name__, given, reader.READ_SECONDS, subprocess.DEVNULL).returncode
            if code in CANNOT_WRITE:
                raise OSError(code, os.strerror(code))

    def make_vectors(self, embedder: Embedder) -> None:
        with self._path("passages").open("rb") as lines:
            passages = [Passage(*json.loads(line)) for line in lines]
        write_at_once(self._vectors_path(embedder.identity), embedder.vectors(passages, self.name))

    def put_into(self, index: Index, key: int) -> None:
        vectors = self._vectors_path(index.identity).read_bytes() if self.has_vectors(index.identity) else b""
        index.put(key, self._path("keywords").read_bytes(), vectors)

    def passage(self, number: int) -> Passage:
        with self._path("passages").open("rb") as lines:
            return Passage(*json.loads(next(islice(lines, number, None))))


def best_passages(
    files: Sequence[FileIndex], query: str, limit: int, identity: str, meaning: Meaning | None
) -> list[tuple[str, Passage]]:
    """Each with the name of its file. Loading is quick enough that nothing is kept in memory."""
    index = Index(identity)
    for key, file in enumerate(files):
        file.put_into(index, key)
    found = search([index], query, limit, meaning)
    return [(files[match.key].name, files[match.key].passage(match.number)) for match in found]


if __name__ == "__main__":
    task = json.load(sys.stdin)
    try:
        FileIndex(Path(task.pop("original")), **task).make_keywords()
    except OSError as error:
        sys.exit(error.errno or 1)
