"""The caps that the kernel has no limit for. The worker measures them from outside, many times a second."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .job import OUTPUT, Caps

type Sizes = dict[int, int]
"""The bytes that each inode takes up."""


def entries(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """All that is beneath it. No link is followed."""
    waiting = [str(folder)]
    while waiting:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(waiting.pop()) as listing:
            for entry in listing:
                with suppress(FileNotFoundError):
                    yield entry.path, entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)


class Watch:
    def __init__(self, folder: Path, caps: Caps) -> None:
        self._folder, self._caps = folder, caps
        given = [found.st_size for _, found in entries(folder)]
        self._most_entries, self._most_bytes = len(given) + caps.entries, sum(given) + caps.disk

    def passed(self, process: int | None) -> str:
        """The name of a cap that is passed. Raises OSError if the process or its folder cannot be looked into."""
        if (self._folder / OUTPUT).stat().st_size > self._caps.output:
            return "output"
        sizes: Sizes = {}
        for _, found in entries(self._folder):
            sizes[found.st_ino] = _size(found)
            if len(sizes) > self._most_entries:
                return "entries"
        if process:
            proc = Path(f"/proc/{process}")
            if len(list((proc / "task").iterdir())) > self._caps.threads:
                return "threads"
            sizes |= self._deleted_but_held(proc)
        return "disk" if sum(sizes.values()) > self._most_bytes else ""

    def _deleted_but_held(self, proc: Path) -> Sizes:
        if not (maps := (proc / "maps").read_bytes()):
            raise ProcessLookupError("Its main thread has ended.")
        # The size of a file that is only mapped cannot be seen, so it counts as the most that a file can hold.
        mapped = re.findall(rb" (\d+) +%b/.* \(deleted\)$" % re.escape(bytes(self._folder)), maps, re.MULTILINE)
        sizes = {int(inode): self._caps.disk + 1 for inode in mapped}
        for descriptor in (proc / "fd").iterdir():
            with suppress(FileNotFoundError):
                if not (found := descriptor.stat()).st_nlink:
                    sizes[found.st_ino] = _size(found)
        return sizes


def _size(found: os.stat_result) -> int:
    return max(found.st_size, found.st_blocks * 512)
