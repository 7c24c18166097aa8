"""Running code as the toolbox does."""

import asyncio
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from orchestration.adapters.sandbox import client
from orchestration.adapters.tools import python
from orchestration.adapters.tools.files import StoredFile
from orchestration.engine.errors import ToolError

needs_a_sandbox = pytest.mark.skipif(bool(python.unusable()), reason=python.unusable())
FOREVER = "import time\nopen('started', 'w').close()\ntime.sleep(600)"


@dataclass
class Result:
    output: str
    written: dict[str, bytes]
    left_out: tuple[str, ...]


async def run(code, files=None, tables=None, owner=1):
    stored = [StoredFile(name, path, owner) for name, path in (files or {}).items()]
    async with python.running(owner, stored, tables or {}, python.Code(code=code)) as ran:
        return Result(ran.output, {name: path.read_bytes() for name, path in ran.written.items()}, ran.left_out)


async def failure(code, **options):
    with pytest.raises(ToolError) as raised:
        await run(code, **options)
    return str(raised.value)


async def until(condition):
    async with asyncio.timeout(60):
        while not (found := condition()):
            await asyncio.sleep(0.01)
    return found


def started(home):
    """The folders of the calls that have begun to run FOREVER."""
    return list(Path(home).glob("*/files/started"))


def children():
    return psutil.Process(client.server().process.pid).children()


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def bare_server(change=""):
    """The command for a real fork server without the slow libraries. `change` is run before it starts."""
    return (sys.executable, "-m", "tests.sandbox.bare_server", change)
