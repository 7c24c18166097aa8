"""Teamsite as real processes, started the way a user starts it."""

import os
import signal
import subprocess
import sys
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import pytest
from django.conf import settings
from django.contrib.auth import BACKEND_SESSION_KEY, HASH_SESSION_KEY, SESSION_KEY
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.db import connections
from django.db.utils import ConnectionHandler

from teamsite import environment

from .keywords_only import keywords_only
from .services import free_port, wait_until

MANAGE = Path(__file__).parents[2] / "manage.py"
FOREIGN_VARIABLES = ("TEAMSITE_", "OPENAI_", "AZURE_OPENAI_", "OTEL_", "DJANGO_")


@dataclass
class Person:
    pk: int
    name: str
    token: str
    session: str
    api: httpx2.Client
    """Sends their token; paths are relative to /api/v1."""


class Process:
    """One long-running `teamsite` command, with its output in a file."""

    def __init__(self, site, *arguments):
        self.site, self.arguments = site, arguments
        self.log = site.folder / f"{arguments[0]}-{uuid.uuid4().hex[:6]}.log"
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.popen = subprocess.Popen(
                [*self.site.program, *self.arguments], env=self.site.env, cwd=self.site.folder, stdout=log, stderr=log
            )

    @property
    def output(self):
        return self.log.read_text()

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(how)
        try:
            return self.popen.wait(30)
        finally:
            self.kill()

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Site:
    """An installation in a folder of its own. Keyword arguments are its environment variables."""

    def __init__(self, folder, program=(sys.executable, MANAGE), **env):
        self.folder, self.program, self.port = folder, program, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN_VARIABLES)}
        # Sharing the tests' own key lets them sign sessions and read secrets in the site's database.
        self.env |= {"TEAMSITE_DATA_DIR": str(folder / "data"), "TEAMSITE_SECRET_KEY": settings.SECRET_KEY, **env}
        self.data_dir = Path(self.env["TEAMSITE_DATA_DIR"])
        self.processes, self.workers, self.clients = [], [], ExitStack()

    def command(self, *arguments, check=True, **env):
        command = [*self.program, *map(str, arguments)]
        done = subprocess.run(command, env=self.env | env, cwd=self.folder, capture_output=True, text=True, timeout=120)
        assert not check or done.returncode == 0, done.stderr
        return done

    def spawn(self, *arguments):
        self.processes.append(Process(self, *map(str, arguments)))
        return self.processes[-1]

    def serve(self, *arguments, workers=0):
        self.server = self.spawn("serve", "--port", self.port, *arguments)
        self.workers += [self.spawn("worker") for _ in range(workers)]
        self.wait_until_ready()
        return self

    def wait_until_ready(self):
        def ready():
            assert self.server.popen.poll() is None, self.server.output
            try:
                return httpx2.get(f"{self.url}/healthz", trust_env=False, verify=False).status_code == 200
            except httpx2.TransportError:
                return False

        wait_until(ready, "the site to start", timeout=120)

    def kill(self):
        self.server.kill()

    def restart(self):
        self.server.stop()
        self.server.start()
        self.wait_until_ready()

    def close(self):
        self.clients.close()
        for process in self.processes:
            process.kill()

    @contextmanager
    def database(self):
        """Within this, the ORM in this thread reads and writes the site's database."""
        config = environment.database(self.env.get("TEAMSITE_DATABASE_URL", ""), self.data_dir)
        config["OPTIONS"].pop("pool", None)
        theirs, ours = ConnectionHandler({"default": config})["default"], connections["default"]
        # pytest-django guards the test database by blocking this method on every connection.
        theirs.ensure_connection = lambda: None
        theirs.connect()
        connections["default"] = theirs
        try:
            yield
        finally:
            connections["default"] = ours
            theirs.close()

    def client(self, path="", **options):
        client = httpx2.Client(base_url=self.url + path, timeout=90, trust_env=False, verify=False, **options)
        self.clients.callback(client.close)
        return client

    def person(self, name=None, *, admin=False, password=None, **fields):
        """A new account with a token and a signed-in session."""
        from django.contrib.sessions.backends.db import SessionStore

        from orchestration.accounts.accounts import create_token
        from orchestration.models import User

        user = User(username=name or f"person-{uuid.uuid4().hex[:6]}", is_staff=admin, **fields)
        user.set_unusable_password()
        if password:
            hasher = PBKDF2PasswordHasher()
            user.password = hasher.encode(password, hasher.salt())
        with self.database():
            user.save()
            token, session = create_token(user, "Tests"), SessionStore()
            session[SESSION_KEY], session[HASH_SESSION_KEY] = str(user.pk), user.get_session_auth_hash()
            session[BACKEND_SESSION_KEY] = settings.AUTHENTICATION_BACKENDS[0]
            session.create()
        api = self.client("/api/v1", headers={"Authorization": f"Bearer {token}"})
        return Person(user.pk, user.username, token, session.session_key, api)

    def with_new_admin(self):
        self.user = self.person(admin=True)
        self.api, self.token = self.user.api, self.user.token
        return self

    def create(self, path, **body):
        """POST as `self.user`, insist that it worked, and return the answer."""
        response = self.api.post(path, json=body)
        assert response.is_success, response.text
        return response.json()


class _KeywordsOnlySite(Site):
    """The benchmarks use `Site` itself, with the default model."""

    def person(self, *arguments, **fields):
        with self.database():
            keywords_only()
        return super().person(*arguments, **fields)


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory):
    site = _KeywordsOnlySite(tmp_path_factory.mktemp("site"))
    try:
        yield site.serve()
    finally:
        site.close()


@pytest.fixture
def site(shared_site):
    """The one server of this pytest process, with a new admin as `site.user`."""
    logged = len(shared_site.server.output)
    yield shared_site.with_new_admin()
    shared_site.clients.close()
    print(shared_site.server.output[logged:])


@pytest.fixture
def new_site(tmp_path_factory):
    """Makes private installations, with nothing started and no accounts."""
    sites = []

    def make(**options):
        sites.append(_KeywordsOnlySite(tmp_path_factory.mktemp("site"), **options))
        return sites[-1]

    yield make
    for site in sites:
        site.close()
        for process in site.processes:
            print(f"--- {' '.join(process.arguments)}\n{process.output}")


@pytest.fixture
def private_site(new_site):
    """Like `site`, for a test that kills or restarts it or needs it empty."""
    return new_site().serve().with_new_admin()


@pytest.fixture
def cluster(new_site, redis, postgresql):
    """One web process and two workers on Redis and PostgreSQL."""
    site = new_site(TEAMSITE_REDIS_URL=redis.url, TEAMSITE_DATABASE_URL=postgresql.new_database())
    return site.serve(workers=2).with_new_admin()
