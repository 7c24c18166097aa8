"""Each limit, against files, listeners and processes that the test makes."""

import asyncio
import os
import select
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from django.conf import settings

from orchestration.adapters import sandbox
from orchestration.adapters.sandbox import client
from orchestration.adapters.sandbox.job import MB

from .calls import FOREVER, children, failure, needs_a_sandbox, run, started, until

pytestmark = needs_a_sandbox
CHECKOUT = Path(__file__).parents[2]
IMPORTS = "import ctypes, fcntl, mmap, os, resource, signal, socket, subprocess, threading, time\n"
LIBC = """
def libc(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) == -1:
        raise OSError(ctypes.get_errno(), name)
"""


async def refused(attempt):
    assert "PermissionError" in await failure(IMPORTS + LIBC + attempt)


@pytest.fixture
def secret(tmp_path):
    path = tmp_path / "secret"
    path.write_text("the key")
    before = path.stat()
    yield path
    after = path.stat()
    assert (path.read_text(), after.st_mode, after.st_ctime_ns) == ("the key", before.st_mode, before.st_ctime_ns)
    assert list(tmp_path.iterdir()) == [path]


@pytest.fixture
def bystander():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": "the key"}) as process:
        yield process.pid
        assert process.poll() is None


@pytest.mark.parametrize(
    "attempt",
    [
        "open(P).read()",
        "os.listdir(os.path.dirname(P))",
        "open(P, 'a')",
        "open(P + '-new', 'w')",
        "os.remove(P)",
        "os.rename(P, 'mine')",
        "os.link(P, 'mine')",
        "os.symlink(P, 'mine')",
        "os.truncate(P, 0)",
        "os.open(P, os.O_RDONLY | os.O_TRUNC)",
        "os.chown(P, os.getuid(), -1)",
        "os.setxattr(P, 'user.a', b'b')",
        "os.mkfifo('pipe')",
        "open('../job.json', 'w')",
        "os.listdir('../..')",
    ],
)
async def test_files_outside_are_out_of_reach(secret, attempt):
    await refused(f"P = {str(secret)!r}\n{attempt}")


async def test_permissions_and_dates_only_seem_to_change(secret):
    assert (await run(f"import os\nos.chmod({str(secret)!r}, 0)\nos.utime({str(secret)!r}, (0, 0))\n1")).output == "1"


async def test_an_older_landlock_leaves_no_way_to_empty_a_file(own_server, secret):
    own_server("import functools, landlockpy as l; guard.Ruleset = functools.partial(l.Ruleset, handled_fs=2**13 - 1)")
    for attempt in ("os.truncate(P, 0)", "os.open(P, os.O_RDONLY | os.O_TRUNC)", "os.open(P, 3 | os.O_TRUNC)"):
        assert "PermissionError" in await failure(f"import os\nP = {str(secret)!r}\n{attempt}")


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
async def test_no_listener_is_reached(family, kind):
    with socket.socket(family, kind) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else "")
        if kind == socket.SOCK_STREAM:
            listener.listen()
        await refused(f"s = socket.socket({family:d}, {kind:d})\ns.connect({listener.getsockname()!r})\ns.send(b'a')")
        assert select.select([listener], [], [], 0)[0] == []


@pytest.mark.parametrize(
    "attempt",
    [
        "os.kill(P, signal.SIGKILL)",
        "fcntl.fcntl(1, fcntl.F_SETOWN, P)",
        "libc('ptrace', 16, P, 0, 0)",
        "libc('process_vm_readv', P, 0, 0, 0, 0, 0)",
        "open(f'/proc/{P}/environ')",
        "open(f'/proc/{P}/cmdline')",
        "open(f'/proc/{P}/mem')",
        "os.readlink(f'/proc/{P}/cwd')",
        "resource.prlimit(P, resource.RLIMIT_NOFILE, (0, 0))",
        "os.setpriority(os.PRIO_PROCESS, P, 19)",
    ],
)
async def test_other_processes_are_out_of_reach(bystander, attempt):
    await refused(f"P = {bystander}\n{attempt}")


@pytest.mark.parametrize(
    "attempt",
    [
        "os.fork()",
        "subprocess.run(['/bin/true'])",
        "os.execv('/bin/true', ['true'])",
        "libc('setrlimit', resource.RLIMIT_AS, (ctypes.c_long * 2)(-1, -1))",
        "libc('prctl', 1, 0)",
        "os.setsid()",
        "libc('memfd_create', b'uncounted', 0)",
        "mmap.mmap(-1, 4096)",
        "socket.socketpair()",
    ],
)
async def test_it_cannot_start_a_process_or_slip_its_caps(attempt):
    await refused(attempt)


async def test_it_inherits_no_variable_and_no_open_file(own_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the key")
    own_server()
    held = "[n for n in range(99) if os.path.exists(f'/proc/self/fd/{n}')]"
    code = f"import os\nprint('the key' in repr(os.environ), {held})"
    assert (await run(code)).output == "False [0, 1, 2, 3]"


async def test_a_call_has_no_capabilities_and_is_hidden_from_another():
    other = asyncio.create_task(run(FOREVER, owner=2))
    [theirs] = await until(lambda: started(client.server().home))
    assert "CapPrm:\t0000000000000000" in Path(f"/proc/{children()[0].pid}/status").read_text()
    await refused(f"open({str(theirs)!r})")
    other.cancel()
    await asyncio.wait([other])


async def test_the_checkout_is_not_readable_and_the_site_names_its_secrets():
    await refused(f"open({str(CHECKOUT / 'pyproject.toml')!r})")
    assert {settings.DATA_DIR, Path(os.environ.get("TEAMSITE_ENV_FILE", ".env")).absolute()} <= sandbox.PRIVATE


async def test_secrets_among_the_libraries_stay_hidden(own_server, monkeypatch, tmp_path):
    for name in ("library/code.py", "deep/beside.py", "deep/data/key", "settings.env", ".env"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "link").symlink_to(tmp_path / "deep" / "data")
    monkeypatch.setattr(client, "PRIVATE", {tmp_path / "deep" / "data", tmp_path / "settings.env"})
    own_server(f"libraries.folders = lambda: [guard.Path({str(tmp_path)!r})]")
    for name in ("library/code.py", "deep/beside.py"):
        assert (await run(f"print(open('{tmp_path}/{name}').read())")).output == name
    for name in ("deep/data/key", "link/key", "settings.env", ".env"):
        await refused(f"open('{tmp_path}/{name}')")
    await refused(f"os.listdir('{tmp_path}/deep/data')")


HOLD = "\ntime.sleep(600)"
FILL = "files = [open(str(n), 'w+b', 0) for n in range(5)]\n"
DELETED = FILL + "for f in files: os.remove(f.name); f.write(bytes(2**20))"
MAPPED = FILL + (
    "for f in files:\n"
    "    os.remove(f.name); f.write(b'a')\n"
    "    ctypes.CDLL(None).mmap(None, 1, mmap.PROT_READ, mmap.MAP_PRIVATE, f.fileno(), ctypes.c_long(0)); f.close()"
)
THREADS = "for _ in range(9): threading.Thread(target=time.sleep, args=[600]).start()"


@pytest.mark.parametrize(
    ("caps", "code", "limit"),
    [
        ({"seconds": 0.1}, "while True: pass", "0.1 seconds"),
        ({"seconds": 0.1}, HOLD, "0.1 seconds"),
        ({}, "bytearray(3 * 2**30)", "2,048 MB of memory"),
        ({"memory": 20 * MB}, "kept = []\nwhile True: kept.append(str(len(kept)) * 200)", "20 MB of memory"),
        ({"disk": 2 * MB}, "open('a', 'wb').write(bytes(2**22))", "2 MB of disk"),
        ({"disk": 2 * MB}, FILL + "for f in files: f.write(bytes(2**20))", "2 MB of disk"),
        ({"disk": 2 * MB}, "os.chdir(os.environ['TMPDIR'])\n" + FILL + "for f in files: f.truncate(2**20)", "2 MB of"),
        ({"disk": 2 * MB}, DELETED + HOLD, "2 MB of disk"),
        ({}, MAPPED + HOLD, "256 MB of disk"),
        ({"entries": 50}, "for n in range(60): open(str(n), 'w')" + HOLD, "50 files and folders"),
        ({"entries": 50}, "for n in range(60): os.mkdir('d'); os.chdir('d')", "50 files and folders"),
        ({}, "kept = [open(os.devnull) for _ in range(300)]", "256 open files"),
        ({"threads": 8}, THREADS, "8 threads"),
        ({"output": MB}, "while True: print('a' * 1000)", "1 MB of printed output"),
    ],
)
async def test_each_cap_names_itself(cap, caps, code, limit):
    cap(**caps)
    assert f"The code went over its limit of {limit}" in await failure(IMPORTS + code)


async def test_the_given_files_do_not_count_against_the_caps(cap, stored):
    cap(disk=MB, entries=1)
    files = stored({name: bytes(MB) for name in "abc"})
    assert (await run("open('d', 'w').write('d')", files)).written == {"d": b"d"}


@pytest.mark.parametrize(
    "code",
    [
        "os._exit(0)",
        "ctypes.string_at(0)",
        "os.close(3)" + HOLD,
        # Its main thread alone ends, after which /proc shows neither its files nor its memory.
        "threading.Thread(target=time.sleep, args=[600]).start()\nctypes.CDLL(None).pthread_exit(0)",
    ],
)
async def test_code_that_breaks_off_or_hides_has_failed(code):
    said = await failure(f"{IMPORTS}print('before')\n{code}")
    assert "so far:\nbefore\n\nPython ended before the code was done" in said


def test_it_holds_for_a_user_without_privileges():
    code = """
import asyncio
from tests.sandbox.calls import bare_server, client, failure, run
client.COMMAND = bare_server()
async def main():
    print((await run("import os; os.write(os.open('a', os.O_CREAT | os.O_WRONLY, 0), b'b')")).written)
    print(await failure("import os, time; os.mkdir('hidden', 0o300); time.sleep(600)"))
    print(list(client.server().home.iterdir()))
asyncio.run(main())
"""
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    libraries = os.path.realpath(sysconfig.get_path("purelib"))
    options = {"cwd": CHECKOUT, "env": {"PYTHONPATH": libraries}, "capture_output": True, "text": True, **user}
    program = os.path.realpath(sys.executable)
    if subprocess.run(["test", "-x", program, "-a", "-r", libraries, "-a", "-r", CHECKOUT], **options).returncode:
        pytest.skip("Only root can read this Python or this checkout.")
    done = subprocess.run([program, "-c", code], timeout=120, **options)
    assert done.returncode == 0, done.stderr
    written, hidden, _, left = done.stdout.splitlines()
    assert (written, left) == ("{'a': b'b'}", "[]")
    assert hidden == "The code made a folder that cannot be read (Permission denied)."
