"""Who takes the tasks: Teamsite's team types through the real product, one agent alone, and the peer."""

import io
import json
import subprocess
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from uuid import uuid4
from zipfile import ZipFile

from orchestration.adapters.tools.calculator import CALCULATOR

from ..bench import Bench
from ..environments import CHECKOUT, bare_variables, peer
from ..measuring import insist, now
from ..ours import Teamsite
from .relay import Json, Relay
from .tasks import Member, Task, Team

MAX_ROUNDS = 8
PEER = "framework"
_SETTINGS: dict[str, Json] = {
    "magentic": {"team_type": "magentic", "max_round_count": MAX_ROUNDS},
    "classic": {
        "team_type": "magentic",
        "max_round_count": MAX_ROUNDS,
        "planning": "thorough",
        "max_parallel_workers": 1,
    },
    "selector": {"team_type": "selector"},
    "handoff": {"team_type": "handoff"},
    "single": {"team_type": "sequential"},
}
OURS = tuple(_SETTINGS)
ENTRANTS = (*OURS, PEER)
_WORKING = ("queued", "running")


@dataclass
class Attempt:
    output: str
    ok: bool
    """Whether the entrant reported success."""
    ending: str
    seconds: float
    shortfalls: list[Json] = field(default_factory=list)
    cited: list[str] = field(default_factory=list)


def suits(entrant: str, task: Task) -> bool:
    return {"selector": task.selector, "handoff": task.handoff}.get(entrant, True)


def _members(entrant: str, team: Team) -> list[Member]:
    if entrant == "single":
        system = "\n\n".join(worker.system for worker in team.workers)
        tools = sorted({tool for worker in team.workers for tool in worker.tools})
        return [Member(name="Assistant", role="Answers questions", system=system, tools=tools)]
    return team.workers if entrant == "selector" else [team.lead, *team.workers]


def _ending(run: Json) -> str:
    if run["status"] in _WORKING:
        return "time_limit"
    return f"error: {run['error']}" if run["error"] else run["stop_reason"] or run["status"]


class Entrants:
    """Teamsite is started, and the peer installed, only when first needed."""

    def __init__(self, bench: Bench, relay: Relay, model: str, time_limit: float) -> None:
        self._bench, self._relay, self._model, self._time_limit = bench, relay, model, time_limit

    def attempt(self, entrant: str, task: Task) -> Attempt:
        return self._framework(task) if entrant == PEER else self._ours(entrant, task)

    @cached_property
    def _python(self) -> Path:
        return peer(PEER) / "bin" / "python"

    def _framework(self, task: Task) -> Attempt:
        first, *rest = task.messages
        pasted = "".join(f"\n\nAttached file {name}:\n{text}" for name, text in task.files.items())
        job = {
            "url": self._relay.url,
            "model": self._model,
            "team": task.team.model_dump(),
            "messages": [first + pasted, *rest],
            "calculator": {"url": self._relay.calculator_url, "description": CALCULATOR.instructions},
            "max_rounds": MAX_ROUNDS,
            "time_limit": self._time_limit,
        }
        done = subprocess.run(
            [self._python, "-m", "benchmarks.engines.framework_answers"],
            input=json.dumps(job),
            cwd=CHECKOUT,
            env=bare_variables(self._bench.folder()),
            capture_output=True,
            text=True,
            timeout=self._time_limit + 120,
        )
        insist(done.returncode == 0, done.stderr)
        return Attempt(**json.loads(done.stdout.splitlines()[-1]))

    @cached_property
    def _teamsite(self) -> Teamsite:
        return Teamsite(self._bench)

    @cached_property
    def _configuration(self) -> int:
        fields = {"name": "Model", "base_url": self._relay.url, "model": self._model, "api_key": "none"}
        return self._teamsite.create("/llm-configurations", **fields)["id"]

    def _agent(self, member: Member) -> int:
        fields = {"default_role": member.role, "system_message": member.system, "tools": member.tools}
        return self._teamsite.create("/agents", name=member.name, llm_configuration_id=self._configuration, **fields)[
            "id"
        ]

    def _attach(self, conversation: int, files: dict[str, str | bytes]) -> list[int]:
        if not files:
            return []
        parts = [("files", (name, data.encode() if isinstance(data, str) else data)) for name, data in files.items()]
        uploaded = self._teamsite.request("POST", f"/api/v1/conversations/{conversation}/attachments", files=parts)
        return [file["id"] for file in uploaded.json()["items"]]

    def _bases(self, task: Task) -> list[int]:
        if not task.knowledge:
            return []
        base = self._teamsite.create("/knowledge-bases", name=f"Handbook {uuid4()}")["id"]
        address, packed = f"/api/v1/knowledge-bases/{base}", io.BytesIO()
        with ZipFile(packed, "w") as archive:
            for name, text in task.knowledge.items():
                archive.writestr(name, text)
        self._teamsite.request("POST", f"{address}/documents", files={"files": ("handbook.zip", packed.getvalue())})
        deadline = now() + self._time_limit
        while self._teamsite.request("GET", address).json()["pending"]:
            insist(now() < deadline, "The handbook was not indexed in time.")
            time.sleep(0.5)
        return [base]

    def _settled(self, run_id: int, deadline: float) -> Json:
        while True:
            wait = min(60, max(0, deadline - now()))
            run = self._teamsite.request("GET", f"/api/v1/runs/{run_id}?wait={wait:.2f}").json()
            if run["status"] not in _WORKING or now() >= deadline:
                return run

    def _stop(self, run_id: int) -> None:
        # Not insisted on, since the run may have ended meanwhile.
        self._teamsite.browser.post(f"/api/v1/runs/{run_id}/stop")
        self._settled(run_id, now() + 60)

    def _ours(self, entrant: str, task: Task) -> Attempt:
        agents = [self._agent(member) for member in _members(entrant, task.team)]
        team = self._teamsite.team_of(agents, **_SETTINGS[entrant], knowledge_base_ids=self._bases(task))
        [conversation] = self._teamsite.conversations(team, 1)
        attachments, began = self._attach(conversation, task.files), now()
        for message in task.messages:
            run_id = self._teamsite.send(conversation, message, attachment_ids=attachments)
            run, attachments = self._settled(run_id, began + self._time_limit), []
            if run["status"] != "completed":
                break
        seconds = now() - began
        if run["status"] in (*_WORKING, "waiting"):
            self._stop(run_id)
        cited = [source["title"] for source in run["sources"] if source["cited"]]
        return Attempt(run["output"] or "", bool(run["ok"]), _ending(run), seconds, run["shortfalls"], cited)
