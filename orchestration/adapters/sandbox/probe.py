"""Tries the guard against files and listeners made for the purpose, before any code is taken."""

import os
import resource
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from .guard import confine
from .job import DONE, FILES, SCRATCH, TABLES, Caps


def fault(home: Path, readable: Sequence[Path]) -> str:
    """What is wrong with the guard here, or nothing."""
    with TemporaryDirectory(dir=home) as name:
        folder = Path(name)
        for part in (FILES, SCRATCH, TABLES):
            (folder / part).mkdir()
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                os.write(writing, _verdict(folder, readable).encode())
            finally:
                os._exit(0)
        os.close(writing)
        with os.fdopen(reading) as answer:
            verdict = answer.read()
        os.waitpid(child, 0)
    return "" if verdict == DONE else verdict or "its test was killed"


def _verdict(folder: Path, readable: Sequence[Path]) -> str:
    try:
        outside = folder / "outside"
        outside.write_text("private")
        attempts = _attempts(outside)
        confine(folder, readable, Caps())
        (folder / FILES / "inside").write_bytes(Path(os.__file__).read_bytes())
        for name, attempt in attempts.items():
            with suppress(PermissionError):
                attempt()
                return f"code could {name}"
        outside.chmod(0)
        return DONE if outside.stat().st_mode & 0o777 else "code could change a file's permissions"
    except Exception as error:
        return f"its test failed with {error!r}"


def _attempts(outside: Path) -> dict[str, Callable[[], object]]:
    server, listener = os.getppid(), socket.socket(socket.AF_UNIX)
    # An unused abstract name, chosen by the kernel.
    listener.bind("")
    listener.listen()
    address = listener.getsockname()
    return {
        "read a file outside its folder": outside.read_bytes,
        "list a folder outside its own": lambda: list(outside.parent.iterdir()),
        "write outside its folder": lambda: outside.open("a"),
        "empty a file outside its folder": lambda: os.truncate(outside, 0),
        "delete a file outside its folder": outside.unlink,
        "make a link": lambda: (outside.parent / FILES / "link").symlink_to(outside),
        "open a TCP socket": socket.socket,
        "open a UDP socket": lambda: socket.socket(type=socket.SOCK_DGRAM),
        "reach a local listener": lambda: socket.socket(listener.family).connect(address),
        "read another process's environment": Path(f"/proc/{server}/environ").read_bytes,
        "signal another process": lambda: os.kill(server, 0),
        "reach another process's limits": lambda: resource.prlimit(server, resource.RLIMIT_AS),
        "start a process": lambda: os.fork() or os._exit(0),
    }
