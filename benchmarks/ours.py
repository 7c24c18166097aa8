"""Teamsite as its users meet it: `teamsite serve`, a signed-in session, the API and the chat's socket."""

import asyncio
import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Any, Self

import aiohttp
from django.conf import settings

from tests.support.site import Process, Site

from .bench import Bench, Model, wait_for_page
from .measuring import PATIENCE_SECONDS, Chat, Meter, Unsound, insist, now
from .model_server import MODEL
from .text import replies_begun
from .workloads import LEAD, TASK, WORKERS

Socket = aiohttp.ClientWebSocketResponse


class Teamsite:
    def __init__(self, bench: Bench, workers: int = 0, **options: Any) -> None:
        self.site = Site(bench.folder(), **options)
        bench.callback(self.site.close)
        self.site.serve(workers=workers)
        self.url, self.create = self.site.url, self.site.create
        self.sign_in_as_another()

    def sign_in_as_another(self) -> None:
        self.site.with_new_admin()
        self.cookies = {settings.SESSION_COOKIE_NAME: self.site.user.session}
        self.authorization = {"Authorization": f"Bearer {self.site.token}"}
        self.browser = self.site.client(cookies=self.cookies, headers=self.authorization)

    def program(self) -> aiohttp.ClientSession:
        """A client of the API that opens as many connections as it likes."""
        return aiohttp.ClientSession(self.url, headers=self.authorization, connector=aiohttp.TCPConnector(limit=0))

    def meter(self, *only: Process) -> Meter:
        return Meter(process.popen.pid for process in only or self.site.processes)

    def stop(self) -> None:
        self.site.server.stop()

    def start(self) -> None:
        self.site.server.start()
        wait_for_page(self.site.server.popen, self.site.port, "/healthz")

    def request(self, method: str, path: str, **options: Any) -> Any:
        response = self.browser.request(method, path, **options)
        insist(response.is_success, f"{method} {path} answered {response.status_code}: {response.text[:300]}")
        return response

    def configuration(self, model: Model) -> int:
        name = f"Script {model.url.split('/')[-2]}"
        return self.create("/llm-configurations", name=name, base_url=model.url, model=MODEL, api_key="none")["id"]

    def agents(self, model: Model, roles: Sequence[tuple[str, str, str]] = WORKERS, **fields: Any) -> list[int]:
        fields["llm_configuration_id"] = self.configuration(model)
        return [
            self.create("/agents", name=name, default_role=role, system_message=system, **fields)["id"]
            for name, role, system in roles
        ]

    def time_server(self) -> dict[str, Any]:
        command = shlex.join([sys.executable, "-m", "mcp_server_time", "--local-timezone", "UTC"])
        return self.create("/mcp-servers", name="Time", transport="stdio", command=command)

    def team_of(self, agents: Sequence[int], team_type: str = "sequential", **fields: Any) -> int:
        members = [{"agent_id": agent} for agent in agents]
        return self.create("/teams", **{"name": "Benchmark", **fields}, team_type=team_type, members=members)["id"]

    def team(self, model: Model) -> int:
        return self.team_of(self.agents(model))

    def magentic_team(self, model: Model) -> int:
        return self.team_of(self.agents(model, [("lead", "", LEAD), *WORKERS]), "magentic")

    def chain(self, agent: int, nodes: int) -> int:
        """A workflow in which each node follows the one before."""
        steps = [
            {"key": f"step{n}", "kind": "agent", "agent_id": agent, "after": [f"step{n - 1}"] if n else []}
            for n in range(nodes)
        ]
        return self.create("/workflows", name=f"Chain of {nodes}", nodes=steps, max_model_calls=2 * nodes)["id"]

    def conversations(self, subject: int, count: int, kind: str = "team") -> list[int]:
        return [self.create("/conversations", **{f"{kind}_id": subject})["id"] for _ in range(count)]

    def send(self, conversation: int, text: str = TASK, **fields: Any) -> int:
        return self.create(f"/conversations/{conversation}/messages", text=text, **fields)["id"]

    def finished(self, run_id: int) -> dict[str, Any]:
        run = self.request("GET", f"/api/v1/runs/{run_id}?wait=80").json()
        insist(run["status"] == "completed", f"A run is {run['status']}: {run['error'] or run['waiting_for']}")
        return run

    async def chat(self, conversations: Sequence[int], viewers: int = 1) -> list[Chat]:
        """Opens them all, as their pages would, then sends a message in each at the same moment."""
        async with Tabs(self) as tabs:
            sockets = [[await tabs.open(conversation) for _ in range(viewers)] for conversation in conversations]
            began = now()
            for sender, *_ in sockets:
                await sender.send_json({"type": "send", "text": TASK})
            return await asyncio.gather(*(_watch(socket, began) for group in sockets for socket in group))

    async def chat_over_rest(self, conversations: Sequence[int]) -> list[Chat]:
        """Sends a message in each at the same moment, and waits for its result."""

        async def ask(conversation: int) -> Chat:
            sent = await session.post(f"/api/v1/conversations/{conversation}/messages", json={"text": TASK})
            insist(sent.ok, await sent.text())
            run = await (await session.get(f"/api/v1/runs/{(await sent.json())['id']}?wait=80")).json()
            return Chat(now() - began, 0, run["output"] or "")

        async with asyncio.timeout(PATIENCE_SECONDS), self.program() as session:
            began = now()
            return await asyncio.gather(*map(ask, conversations))


class Tabs(AsyncExitStack):
    """A signed-in browser's sockets."""

    def __init__(self, teamsite: Teamsite) -> None:
        super().__init__()
        self._teamsite = teamsite

    async def __aenter__(self) -> Self:
        await self.enter_async_context(asyncio.timeout(PATIENCE_SECONDS))
        session = aiohttp.ClientSession(
            self._teamsite.url, cookies=self._teamsite.cookies, connector=aiohttp.TCPConnector(limit=0)
        )
        self._session = await self.enter_async_context(session)
        return self

    async def open(self, conversation: int, after: int = 0) -> Socket:
        path = f"/ws/conversations/{conversation}/?after={after}"
        socket = await self.enter_async_context(
            self._session.ws_connect(path, origin=self._teamsite.url, max_msg_size=0)
        )
        await socket.receive_json()
        return socket


async def _watch(socket: Socket, began: float) -> Chat:
    first_text, drawn = 0.0, []
    while True:
        frame = await socket.receive_json()
        insist("refused" not in frame and "reload" not in frame, f"The socket answered {frame}.")
        if "confirm" in frame:
            await socket.send_json({"type": "confirm", "sent": frame["confirm"]})
        patches = frame.get("patches", ())
        if not first_text and any(patch.get("text") or replies_begun(patch.get("html", "")) for patch in patches):
            first_text = now() - began
        drawn += (html := [patch["html"] for patch in patches if "html" in patch])
        ends = "".join(block.partition(">")[0] for block in html if 'class="run"' in block)
        if 'data-status="completed"' in ends:
            return Chat(now() - began, first_text, "".join(drawn))
        if re.search(r'data-status="(failed|stopped|waiting)"', ends):
            raise Unsound(f"A run did not complete: {''.join(html)[-1500:]}")
