"""What each way in adds to a W0 run, over the same run sent through the chat's socket."""

import asyncio
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import httpx2

from .bench import Bench
from .chatting import check_delivery, one_by_one, warmed
from .figures import Figure
from .measuring import PATIENCE_SECONDS, median, now, typical
from .ours import Teamsite
from .workloads import TASK, W0

_MOST_ADDED = 0.05


def _rest(teamsite: Teamsite, conversations: list[int]) -> None:
    check_delivery(W0, teamsite.finished(teamsite.send(conversations.pop()))["output"], replies=1)


def _server_sent_events(teamsite: Teamsite, conversations: list[int]) -> None:
    path = f"/api/v1/runs/{teamsite.send(conversations.pop())}/events"
    check_delivery(W0, teamsite.request("GET", path, headers={"Accept": "text/event-stream"}).text)


def _completion(teamsite: Teamsite, team: int, stream: bool) -> None:
    body = {"model": str(team), "messages": [{"role": "user", "content": TASK}], "stream": stream}
    text = teamsite.request("POST", "/v1/chat/completions", json=body).text
    if stream:
        chunks = (json.loads(line.removeprefix("data:")) for line in text.splitlines() if line.startswith("data: {"))
        text = "".join(choice["delta"].get("content") or "" for chunk in chunks for choice in chunk["choices"])
    check_delivery(W0, text, replies=1)


async def _mcp_times(teamsite: Teamsite, count: int) -> list[float]:
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    times = []
    async with (
        asyncio.timeout(PATIENCE_SECONDS),
        httpx2.AsyncClient(headers=teamsite.authorization, trust_env=False, timeout=90) as http,
        Client(streamable_http_client(f"{teamsite.url}/mcp", http_client=http)) as client,
    ):
        [tool] = (await client.list_tools()).tools
        for _ in range(count):
            began = now()
            result = await client.call_tool(tool.name, {"task": TASK})
            times.append(now() - began)
            check_delivery(W0, result.model_dump_json(), replies=1)
    return times


def _command(bench: Bench, teamsite: Teamsite, baseline: float) -> Iterator[Figure]:
    model = bench.model(replace(W0, logged=True))
    team, added, starting = teamsite.team(model), [], []
    for _ in range(bench.sized(3, 1)):
        began = now()
        output = teamsite.site.command("run", team, TASK).stdout
        added.append(now() - began - baseline)
        starting.append(model.take_calls()[0]["began"] - began)
        check_delivery(W0, output, replies=1)
    yield Figure("Added by `teamsite run`, a new process each time", "ms", median(added), at_most=_MOST_ADDED)
    yield Figure("`teamsite run`, from launch to its first model call", "ms", median(starting))


def interfaces(bench: Bench) -> Iterator[Figure]:
    teamsite, repeats = Teamsite(bench), bench.sized(21, 5)
    warmed(bench, teamsite)
    team = teamsite.team_of(teamsite.agents(bench.model(W0)), published=True)
    baseline = median(run.seconds for run in one_by_one(teamsite, teamsite.conversations(team, repeats), W0))
    yield Figure("W0 through the chat's socket", "ms", baseline)
    conversations = teamsite.conversations(team, 2 * (repeats + 1))
    ways = {
        "REST": partial(_rest, teamsite, conversations),
        "server-sent events": partial(_server_sent_events, teamsite, conversations),
        "`/v1/chat/completions`": partial(_completion, teamsite, team, stream=False),
        "`/v1/chat/completions`, streamed": partial(_completion, teamsite, team, stream=True),
    }
    for name, run in ways.items():
        yield Figure(f"Added by {name}", "ms", typical(run, repeats) - baseline, at_most=_MOST_ADDED)
    through_mcp = median(asyncio.run(_mcp_times(teamsite, repeats + 1))[1:])
    yield Figure("Added by `/mcp`", "ms", through_mcp - baseline, at_most=_MOST_ADDED)
    yield from _command(bench, teamsite, baseline)
