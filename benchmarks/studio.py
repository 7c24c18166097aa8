"""AutoGen Studio, driven with the calls that its own pages make."""

import asyncio
import subprocess
from collections.abc import Sequence
from typing import Any

import aiohttp
import httpx2

from tests.support.services import free_port

from .bench import Bench, Model, wait_for_page
from .environments import bare_variables, peer
from .measuring import PATIENCE_SECONDS, Chat, Meter, insist, now
from .model_server import MODEL
from .playing import Json
from .workloads import TASK, TURNS, WORKERS

_GUEST = "guestuser@gmail.com"
"""The account that Studio's pages use when sign-in is off."""


def _component(kind: str, provider: str, **config: Any) -> Json:
    return {"provider": provider, "component_type": kind, "version": 1, "label": kind, "config": config}


class Studio:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._home, self._port = bench, bench.folder(), free_port()
        self.environment, self.url = peer("studio"), f"http://127.0.0.1:{self._port}"
        self.cookies: dict[str, str] = {}
        self._teams: dict[int, Json] = {}
        self._team_by_session: dict[int, Json] = {}
        self._api = bench.enter_context(httpx2.Client(base_url=f"{self.url}/api", trust_env=False, timeout=60))
        self.start()

    def start(self) -> None:
        command = [self.environment / "bin" / "autogenstudio", "ui", "--port", self._port, "--appdir", self._home]
        # It builds a default gallery at start-up, whose clients insist on a key.
        variables = bare_variables(self._home) | {"OPENAI_API_KEY": "none", "OPENAI_BASE_URL": self.url}
        silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = self._bench.spawn(command, cwd=self._home, env=variables, **silent)
        wait_for_page(self._process, self._port, "/api/health")

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait(30)

    def meter(self) -> Meter:
        return Meter([self._process.pid])

    def _create(self, path: str, **body: Any) -> int:
        return self._api.post(path, json={"user_id": _GUEST, **body}).raise_for_status().json()["data"]["id"]

    def team(self, model: Model) -> int:
        provider = "autogen_ext.models.openai.OpenAIChatCompletionClient"
        client = _component("model", provider, model=MODEL, api_key="none", base_url=model.url)
        common = {
            "model_client": client,
            "model_client_stream": True,
            "reflect_on_tool_use": False,
            "tool_call_summary_format": "{result}",
        }
        provider = "autogen_agentchat.agents.AssistantAgent"
        agents = [
            _component("agent", provider, name=name, description=role, system_message=system, tools=[], **common)
            for name, role, system in WORKERS
        ]
        team = _component("team", "autogen_agentchat.teams.RoundRobinGroupChat", participants=agents, max_turns=TURNS)
        pk = self._create("/teams/", component=team)
        self._teams[pk] = team
        return pk

    def conversations(self, subject: int, count: int) -> list[int]:
        sessions = [self._create("/sessions/", team_id=subject, name="Benchmark") for _ in range(count)]
        self._team_by_session |= dict.fromkeys(sessions, self._teams[subject])
        return sessions

    async def chat(self, conversations: Sequence[int]) -> list[Chat]:
        connector = aiohttp.TCPConnector(limit=0, force_close=True)
        async with asyncio.timeout(PATIENCE_SECONDS), aiohttp.ClientSession(self.url, connector=connector) as http:
            began = now()
            return await asyncio.gather(*(self._chat(http, session, began) for session in conversations))

    async def _chat(self, http: aiohttp.ClientSession, session: int, began: float) -> Chat:
        async with http.post("/api/runs/", json={"session_id": session, "user_id": _GUEST}) as response:
            run = (await response.json())["data"]["run_id"]
        async with http.ws_connect(f"/api/ws/runs/{run}") as socket:
            team, first_text, messages = self._team_by_session[session], 0.0, []
            await socket.send_json({"type": "start", "task": TASK, "files": [], "team_config": team})
            while (frame := await socket.receive_json())["type"] != "result":
                insist(frame["type"] not in ("error", "completion"), f"Studio answered {frame}.")
                if frame["type"] == "message_chunk":
                    first_text = first_text or now() - began
                elif frame["type"] == "message":
                    messages.append(str(frame["data"].get("content")))
            chat = Chat(now() - began, first_text, " ".join(messages))
            # Closing the socket cancels the run, so let Studio save it first.
            await socket.send_json({"type": "ping"})
            while (await socket.receive_json())["type"] != "pong":
                pass
        return chat
