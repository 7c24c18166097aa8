"""Redis and PostgreSQL, started for the tests on free ports.

`python -m tests.support.services COMMAND...` runs a command with TEAMSITE_TEST_DATABASE_URL set to such a PostgreSQL.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return result


def missing(what):
    """Skips on a developer's machine. In CI a skip would pass for a success, so it fails."""
    message = f"{what} is not installed; `make test` installs it."
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(message)
    pytest.skip(message)


class Service:
    stop_signal = signal.SIGTERM
    user = None

    def __init__(self):
        self.port, self.process = free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix="teamsite-service-"))

    def start(self):
        log = self.folder / "log"
        with log.open("a") as file:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=file, stderr=file, user=self.user)

        def ready():
            assert self.process.poll() is None, log.read_text()
            return self.answers()

        wait_until(ready, f"{type(self).__name__} to start")
        return self

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait(60)

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Redis(Service):
    """It saves nothing, so a restart loses its queue."""

    def __init__(self):
        self.program = shutil.which("redis-server") or shutil.which("valkey-server") or missing("Redis")
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class PostgreSQL(Service):
    # Its "fast" shutdown, which closes open connections instead of waiting for them.
    stop_signal = signal.SIGINT

    def __init__(self):
        on_debian = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        initdb = Path(shutil.which("initdb") or on_debian or missing("PostgreSQL")).resolve()
        super().__init__()
        self.program = initdb.with_name("postgres")
        self.url = f"postgresql://teamsite@127.0.0.1:{self.port}/postgres"
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            self.user = "nobody"
            shutil.chown(self.folder, self.user)
        options = ["--username=teamsite", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        subprocess.run([initdb, *options, "data"], cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        return [self.program, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F", "-N", "200"]

    def answers(self):
        import psycopg

        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        import psycopg

        name = f"site_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url.removesuffix("postgres") + name


@pytest.fixture
def redis():
    with closing(Redis()) as server:
        yield server.start()


@pytest.fixture(scope="session")
def postgresql():
    with closing(PostgreSQL()) as server:
        yield server.start()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames):
            item.add_marker(pytest.mark.database)


def run_on_postgresql(command):
    try:
        with closing(PostgreSQL()) as server:
            return subprocess.call(command, env=os.environ | {"TEAMSITE_TEST_DATABASE_URL": server.start().url})
    except pytest.skip.Exception as skipped:
        print(f"Skipped: {skipped}")
        return 0


if __name__ == "__main__":
    sys.exit(run_on_postgresql(sys.argv[1:]))
