"""One call, carried out by one of the worker's threads. Nothing that the child says or leaves behind is trusted."""

import json
import os
import shutil
import socket
import threading
import time
from collections.abc import Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

lazy import psutil

from orchestration.engine.errors import ToolError

from . import client
from .folder import Folder
from .job import DONE, FILES, JOB, OUTPUT, SCRATCH, TABLES, Caps
from .watch import Watch

SHOWN_BYTES = 20_000
_LOOK_SECONDS = 0.02
_NOT_STARTED = "Python's sandbox did not start. Try again."
_BROKE_OFF = "Python ended before the code was done. It may have crashed, or run out of memory."
_AFTER_AN_ERROR = "No file was saved. Variables do not last between calls, so send the whole corrected code."


@dataclass(frozen=True)
class Ran:
    output: str
    """For the member. It also tells what was left out, renamed or deleted."""
    written: dict[str, Path]
    left_out: tuple[str, ...]


class Call:
    def __init__(self, code: str, files: Mapping[str, Path], tables: Mapping[str, Path], caps: Caps) -> None:
        self._code, self._files, self._tables, self._caps = code, files, tables, caps
        self._stopped, self._working, self._kept = threading.Event(), threading.Lock(), ExitStack()

    def stop(self) -> None:
        self._stopped.set()

    def clear(self) -> None:
        """Waits until the code is dead, then removes its folder."""
        with self._working:
            self._kept.close()

    def run(self) -> Ran:
        with self._working:
            self._server = self._started_server()
            place = TemporaryDirectory(dir=self._server.home, ignore_cleanup_errors=True)
            self._folder = Path(self._kept.enter_context(place)).resolve()
            files = self._lay_out()
            error = self._execute()
            output = _shown(self._folder / OUTPUT)
            if error:
                raise ToolError(_lines(output and f"Output so far:\n{output}\n", error, _AFTER_AN_ERROR))
            changes = files.changes()
        notes = (f"[{note}]" for note in (*changes.remarks, *changes.left_out))
        output = output or ("" if changes.written else "The code printed nothing, and wrote no file.")
        return Ran(_lines(output, *notes), changes.written, tuple(changes.left_out))

    def _go_on(self) -> None:
        if self._stopped.is_set():
            raise CancelledError

    def _started_server(self) -> client.Server:
        self._go_on()
        server = client.server()
        while not server.started.wait(_LOOK_SECONDS):
            self._go_on()
        if server.fault or not server.stays():
            raise ToolError(client.unusable() or _NOT_STARTED)
        return server

    def _lay_out(self) -> Folder:
        for part in (FILES, TABLES, SCRATCH):
            (self._folder / part).mkdir()
        (self._folder / OUTPUT).touch()
        files = Folder(self._folder / FILES)
        for name, source in self._files.items():
            self._go_on()
            files.add(name, source)
        tables = {
            name: str(shutil.copyfile(source, self._folder / TABLES / f"{number}.parquet"))
            for number, (name, source) in enumerate(self._tables.items())
        }
        (self._folder / JOB).write_text(json.dumps({"code": self._code, "tables": tables, "caps": asdict(self._caps)}))
        return files

    def _execute(self) -> str:
        """Gives the error, if there was one."""
        watch = Watch(self._folder, self._caps)
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with ours:
            child = self._fork(ours, theirs)
            try:
                ours.send(b"go")
                report = self._wait(watch, child, ours)
            finally:
                _kill(child)
        try:
            passed = watch.passed(None)
        except OSError as error:
            return f"The code made a folder that cannot be read ({error.strerror})."
        return self._caps.passed(passed) if passed else (report or _BROKE_OFF).removeprefix(DONE)

    def _fork(self, ours: socket.socket, theirs: socket.socket) -> psutil.Process:
        """The child gives its id before it runs any code."""
        with theirs, ExitStack() as opened, suppress(ConnectionError):
            folder = os.open(self._folder, os.O_DIRECTORY)
            opened.callback(os.close, folder)
            socket.send_fds(self._server.socket, [b"."], [folder, theirs.fileno()])
        try:
            return psutil.Process(int(ours.recv(16)))
        except ValueError, psutil.NoSuchProcess:
            raise ToolError(_NOT_STARTED) from None

    def _wait(self, watch: Watch, child: psutil.Process, channel: socket.socket) -> str:
        """For the child's last word, or for a reason to kill it."""
        deadline = time.monotonic() + self._caps.seconds
        channel.settimeout(_LOOK_SECONDS)
        watched = True
        while True:
            with suppress(TimeoutError):
                return channel.recv(SHOWN_BYTES).decode(errors="replace")
            self._go_on()
            if not watched:
                return ""
            try:
                if passed := "seconds" if time.monotonic() > deadline else watch.passed(child.pid):
                    return self._caps.passed(passed)
            except OSError:
                # It may just have ended. If not, what cannot be watched must not go on.
                watched = False


def _kill(child: psutil.Process) -> None:
    """Returns once its last thread has gone."""
    with suppress(psutil.NoSuchProcess):
        child.kill()
        while child.is_running() and (child.status() != psutil.STATUS_ZOMBIE or child.num_threads() > 1):
            time.sleep(0.001)


def _shown(path: Path) -> str:
    with path.open("rb") as output:
        if (skipped := path.stat().st_size - SHOWN_BYTES) <= 0:
            text = output.read()
        else:
            text = output.read(SHOWN_BYTES // 2)
            text += f"\n[{skipped:,} bytes are left out here: the limit is {SHOWN_BYTES:,}. Print less.]\n".encode()
            output.seek(skipped, os.SEEK_CUR)
            text += output.read()
    return text.decode(errors="replace").rstrip()


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts)).replace("\0", "")
