"""What every suite is given: the options, the model server, and processes that end with the part that began them."""

import http.client
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import httpx2

from tests.support.services import free_port

from .environments import CHECKOUT, bare_variables, peer
from .measuring import PATIENCE_SECONDS, Unsound, insist, now
from .workloads import W0, Script


def wait_for_page(process: subprocess.Popen, port: int, path: str) -> None:
    """Asks often and cheaply, since start-up is timed by it."""
    deadline = now() + PATIENCE_SECONDS
    while now() < deadline and process.poll() is None:
        with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request("GET", path)
            if connection.getresponse().status == 200:
                return
        time.sleep(0.02)
    raise Unsound(f"{process.args!r} did not start.")


@dataclass
class Model:
    """A script, at its address on the model server."""

    script: Script
    url: str

    def take_calls(self) -> list[dict[str, Any]]:
        """Those since the last time, if the script is logged."""
        return httpx2.post(f"{self.url}/calls", trust_env=False, verify=False).json()


class Bench(ExitStack):
    def __init__(self, *, quick: bool, peers: bool, data: Path | None = None) -> None:
        super().__init__()
        self.data = data
        self.quick, self.peers, self._model_port = quick, peers, 0

    def sized[T](self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="teamsite-benchmark-")))

    def spawn(self, command: Sequence[object], **options: Any) -> subprocess.Popen:
        process = self.enter_context(subprocess.Popen(list(map(str, command)), **options))
        self.callback(process.kill)
        return process

    def model(self, script: Script) -> Model:
        if not self._model_port:
            self._model_port = free_port()
            server = self.spawn([sys.executable, "-m", "benchmarks.model_server", self._model_port], cwd=CHECKOUT)
            wait_for_page(server, self._model_port, "/0/v1/models")
        root = f"http://127.0.0.1:{self._model_port}"
        number = httpx2.post(f"{root}/scripts", json=asdict(script), trust_env=False, verify=False).json()
        return Model(script, f"{root}/{number}/v1")

    def engine(self, name: str, workload: str, model: Model, repeats: int) -> list[dict[str, Any]]:
        """Runs a team with one of `benchmarks.engines` in a process of its own, and gives the report of each run."""
        python = sys.executable if name == "library" else peer(name) / "bin" / "python"
        command = [python, "-m", f"benchmarks.engines.{name}", workload, self.model(W0).url, model.url, str(repeats)]
        variables = bare_variables(self.folder())
        done = subprocess.run(
            command, cwd=CHECKOUT, env=variables, capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )
        insist(done.returncode == 0, done.stderr)
        return json.loads(done.stdout.splitlines()[-1])
