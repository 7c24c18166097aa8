"""The fork server. Its standard input is a socket to the worker, and it ends when that closes or has long been idle.

Children inherit its memory, so it never learns anything of a call: it only passes on two file descriptors.
"""

import ctypes
import gc
import json
import os
import shutil
import signal
import site
import socket
import sys
import zoneinfo
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from . import guard, probe
from .job import DONE, FILES, JOB, OUTPUT, SCRATCH, Caps
from .notebook import libraries, script

_PR_SET_PDEATHSIG = 1
_SYSTEM_DATA = ("/usr/share/fonts", "/usr/local/share/fonts", "/etc/localtime", "/dev/urandom", *zoneinfo.TZPATH)
# After standard input, output and error.
_REPORT = 3


def _readable(private: Sequence[str]) -> list[Path]:
    """Python's libraries. Not all of `sys.path`, which holds the checkout, and none of the system's programs."""
    installed = [Path(os.__file__).parent, *libraries.folders(), *map(Path, site.getsitepackages())]
    roots = {root.resolve() for root in (*installed, *map(Path, _SYSTEM_DATA))}
    beside = (path for root in roots if (path := root / ".env").exists())
    return list(guard.without({path.resolve() for path in (*map(Path, private), *beside)}, roots))


def _child(server: int, folder_fd: int, report_fd: int, readable: Sequence[Path]) -> None:
    if ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL) or os.getppid() != server:
        return
    os.write(report_fd, b"%d" % os.getpid())
    # Until the worker has hold of this process.
    if not os.read(report_fd, 1):
        return
    os.fchdir(folder_fd)
    folder = Path.cwd()
    job = json.loads((folder / JOB).read_bytes())
    caps = Caps(**job["caps"])
    output = os.open(OUTPUT, os.O_WRONLY | os.O_APPEND)
    for number, source in enumerate((os.open(os.devnull, os.O_RDONLY), output, output, report_fd)):
        os.dup2(source, number)
    os.closerange(_REPORT + 1, os.sysconf("SC_OPEN_MAX"))
    os.chdir(FILES)
    script.prepare(folder / SCRATCH, caps)
    guard.confine(folder, readable, caps)
    os.write(_REPORT, (script.run(job["code"], job["tables"], caps) or DONE).encode(errors="replace"))


def _serve(worker: socket.socket, readable: Sequence[Path]) -> None:
    server = os.getpid()
    # The kernel then clears away the children that end.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    # The collector would touch, and so copy, every page in each child.
    gc.freeze()
    while True:
        message, fds, _, _ = socket.recv_fds(worker, 1, 2)
        if not message:
            return
        if fds and not os.fork():
            try:
                _child(server, fds[0], fds[1], readable)
            finally:
                os._exit(0)
        for fd in fds:
            os.close(fd)


def main() -> None:
    worker = socket.socket(fileno=sys.stdin.fileno())
    settings = json.loads(worker.recv(2**16))
    home = Path(settings["home"])
    try:
        libraries.load()
        readable = _readable([*settings["private"], str(home)])
        fault = probe.fault(home, readable)
        worker.send((fault or DONE).encode())
        worker.settimeout(settings["idle"])
        if not fault:
            with suppress(TimeoutError):
                _serve(worker, readable)
    finally:
        worker.close()
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                child.kill()
        shutil.rmtree(home, ignore_errors=True)


if __name__ == "__main__":
    main()
