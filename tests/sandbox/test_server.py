import asyncio
import subprocess
import sys
import time
from types import SimpleNamespace

import landlockpy
import psutil
import pytest

from orchestration.adapters.fair_pool import FairPool
from orchestration.adapters.sandbox import client
from orchestration.adapters.tools import python

from .calls import FOREVER, children, failure, gone, needs_a_sandbox, run, started, until

pytestmark = needs_a_sandbox


async def test_stop_kills_the_code_and_clears_its_folder(own_server):
    own_server()
    call = asyncio.create_task(run(FOREVER))
    [mark] = await until(lambda: started(client.server().home))
    [child] = children()
    call.cancel()
    await asyncio.wait([call])
    assert (call.cancelled(), gone(child), mark.parents[1].exists()) == (True, True, False)


async def test_the_code_and_its_folder_go_when_the_worker_is_killed():
    code = (
        "import asyncio; from tests.sandbox.calls import *; client.COMMAND = bare_server();"
        "print(client.server().home, flush=True); asyncio.run(run(FOREVER))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as worker:
        try:
            home = worker.stdout.readline().strip()
            [mark] = await until(lambda: started(home))
            server, child = psutil.Process(worker.pid).children(recursive=True)
        finally:
            worker.kill()
    await until(lambda: gone(server) and gone(child))
    assert not mark.parents[2].exists()


async def test_a_killed_server_takes_its_code_along_and_is_replaced(own_server):
    own_server()
    call = asyncio.create_task(failure(FOREVER))
    await until(lambda: started(client.server().home))
    [child] = children()
    client.server().process.kill()
    assert "Python ended before the code was done" in await call
    assert gone(child)
    assert (await run("print(1)")).output == "1"


async def test_an_idle_server_ends_and_comes_back(own_server, monkeypatch):
    own_server()
    with monkeypatch.context() as short:
        short.setattr(client, "IDLE_SECONDS", 0.05)
        python.warm_up()
    first = client._current
    await until(lambda: first.process.returncode is not None)
    assert (first.process.returncode, first.home.exists(), python.unusable()) == (0, False, "")
    assert (await run("print(1)")).output == "1"


async def test_owners_take_turns_and_waiting_is_not_counted(own_server, monkeypatch):
    own_server()
    monkeypatch.setattr(python, "_CALLS", FairPool("test", shared=1))
    first = asyncio.create_task(failure(FOREVER))
    await until(lambda: started(client.server().home))
    clock = "import time; print(time.monotonic())"
    own, others, dropped = (asyncio.create_task(run(clock, owner=owner)) for owner in (1, 2, 3))
    await until(lambda: python._CALLS.waiting(3))
    dropped.cancel()
    await asyncio.wait([dropped])
    assert len(children()) == 1
    # An hour goes by for those in line.
    later = SimpleNamespace(monotonic=lambda: time.monotonic() + 3600, sleep=time.sleep)
    monkeypatch.setattr("orchestration.adapters.sandbox.call.time", later)
    assert float((await others).output) < float((await own).output)
    assert "limit of 60 seconds" in await first


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ("guard._limit_files = lambda *_: None", "code could read a file outside its folder"),
        ("guard._limit_system_calls = lambda: None", "code could open a TCP socket"),
        ("guard._ALLOWED += ('kill',)", "code could signal another process"),
        ("guard._ALLOWED += (guard._IGNORED,); guard._IGNORED = ''", "code could change a file's permissions"),
        ("guard.Ruleset = None", "its test failed with TypeError"),
        ("import absent", "it failed to start (ModuleNotFoundError: No module named 'absent')"),
    ],
)
async def test_a_guard_that_does_not_hold_turns_the_tool_off(own_server, tmp_path, change, fault):
    own_server(change)
    said = await failure(f"open('{tmp_path}/ran', 'w')")
    assert fault in said
    assert (python.unusable(), list(tmp_path.iterdir())) == (said, [])


@pytest.mark.parametrize(
    ("owner", "name", "value", "remedy"),
    [
        (client.platform, "machine", lambda: "AMD64", "Docker image"),
        (client, "find_spec", lambda name: None, 'pip install ".[compute]"'),
        (client, "find_library", lambda name: None, "apt install libseccomp2"),
        (landlockpy, "supported", lambda: False, "Linux 5.13 or later"),
    ],
)
async def test_what_is_missing_is_named_and_nothing_starts(own_server, monkeypatch, owner, name, value, remedy):
    monkeypatch.setattr(client, "_missing", client._missing.__wrapped__)
    monkeypatch.setattr(owner, name, value)
    python.warm_up()
    assert remedy in python.unusable() == await failure("1")
    assert client._current is None


def test_asking_loads_no_library_and_starts_no_server():
    code = (
        "import sys; from orchestration.adapters.tools import python as p; print(repr(p.unusable()), p.client._current,"
        "{'duckdb', 'matplotlib', 'numpy', 'pandas', 'pptx', 'reportlab'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "'' None set()\n"
