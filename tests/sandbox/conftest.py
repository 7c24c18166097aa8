import socket
from dataclasses import replace

import pytest

from orchestration.adapters.sandbox import client
from orchestration.adapters.tools import python

from .calls import bare_server


@pytest.fixture
def cap(monkeypatch):
    return lambda **caps: monkeypatch.setattr(python, "CAPS", replace(python.CAPS, **caps))


@pytest.fixture
def own_server(monkeypatch):
    """Makes the next call start a fork server for this test alone."""

    def use(change=""):
        monkeypatch.setattr(client, "COMMAND", bare_server(change))

    monkeypatch.setattr(client, "_current", None)
    yield use
    if client._current:
        client._current.socket.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def stored(tmp_path):
    def store(files):
        paths = {name: tmp_path / str(number) for number, name in enumerate(files)}
        for name, path in paths.items():
            path.write_bytes(files[name])
        return paths

    return store
