import json
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ..bench import Bench
from ..chatting import chat, one_by_one, warmed
from ..figures import Figure
from ..interfaces import interfaces
from ..measuring import MB, PATIENCE_SECONDS, insist, median, now, timed, typical
from ..ours import Teamsite
from ..seeding import repeat_last_run
from ..suite import Suite
from ..workloads import LEAD, SHORT, TASK, TURNS, W0, WORKERS, M

_SIX_TYPES = ("sequential", "concurrent", "group_chat", "selector", "handoff", "magentic")
_RUNS_AT_ONCE = 20
# What "no slower" and "no growth" allow for noise.
_NO_SLOWER, _NO_GROWTH = 1.1, 5 * MB


def tools(bench: Bench) -> Iterator[Figure]:
    """From the end of a reply that calls a tool to the next request, both as the model server saw them."""
    teamsite = Teamsite(bench)
    server = teamsite.time_server()
    clock = next(tool["name"] for tool in server["tools"] if "current" in tool["name"])
    cases = (("built in", "calculator", {"expression": "6 * 7"}), ("MCP over stdio", clock, {"timezone": "UTC"}))
    for kind, tool, arguments in cases:
        model = bench.model(replace(SHORT, tool_rounds=20, tool_arguments=json.dumps(arguments), logged=True))
        team = teamsite.team_of(teamsite.agents(model, WORKERS[:1], tools=[tool], asks_first={tool: False}))
        one_by_one(teamsite, teamsite.conversations(team, 1), model.script, replies=1)
        calls = model.take_calls()
        result = calls[-1]["request"]["messages"][-1]["content"]
        insist("42" in result or "datetime" in result, f"The tool answered: {result}")
        rounds = (later["began"] - earlier["ended"] for earlier, later in pairwise(calls))
        yield Figure(f"A tool round, {kind}", "ms", median(rounds), at_most=0.02)


def workflows(bench: Bench) -> Iterator[Figure]:
    teamsite = Teamsite(bench)
    warmed(bench, teamsite)
    [agent] = teamsite.agents(bench.model(SHORT), WORKERS[:1])

    def per_node(nodes: int) -> float:
        conversations = teamsite.conversations(teamsite.chain(agent, nodes), bench.sized(5, 1), "workflow")
        return median(run.seconds for run in one_by_one(teamsite, conversations, SHORT, nodes)) / nodes

    yield Figure("A workflow of 10 nodes, a node", "ms", of_ten := per_node(10))
    yield Figure("A workflow of 100 nodes, a node", "ms", per_node(100), at_most=of_ten)


def comparison(bench: Bench) -> Iterator[Figure]:
    teamsite, script = Teamsite(bench), replace(M, words=100, at_once=len(WORKERS), logged=False)
    warmed(bench, teamsite)
    agents = teamsite.agents(bench.model(script), [("lead", "", LEAD), *WORKERS])
    teams = [teamsite.team_of(agents, team_type) for team_type in _SIX_TYPES]

    def alone(team: int) -> float:
        [conversation] = teamsite.conversations(team, 1)
        return timed(lambda: teamsite.finished(teamsite.send(conversation)))

    def together() -> None:
        made = teamsite.create("/comparisons", team_id=teams[0], types=_SIX_TYPES, baseline=False, text=TASK)
        for run in made["repeats"][0]["runs"]:
            teamsite.finished(run["run_id"])

    slowest = max(map(alone, teams))
    yield Figure("Six types compared, against the slowest run alone", "×", timed(together) / slowest, at_most=1.1)


def timeline(bench: Bench) -> Iterator[Figure]:
    teamsite, calls = Teamsite(bench), bench.sized(500, 50)
    team = teamsite.team_of(teamsite.agents(bench.model(SHORT)), "group_chat", max_rounds=calls, max_model_calls=calls)
    run = teamsite.finished(teamsite.send(*teamsite.conversations(team, 1)))
    insist(run["usage"]["model_calls"] == calls, f"The run made {run['usage']['model_calls']} calls.")
    opening = typical(lambda: teamsite.request("GET", f"/runs/{run['id']}/"), 7)
    yield Figure(f"Open the timeline of {calls} calls", "ms", opening, at_most=0.3)


def long_conversations(bench: Bench) -> Iterator[Figure]:
    teamsite, script = Teamsite(bench), replace(W0, varied=True)
    team = teamsite.team(bench.model(script))

    def opening(messages: int) -> float:
        [conversation] = teamsite.conversations(team, 1)
        chat(teamsite, [conversation], script)
        repeat_last_run(teamsite, conversation, script, times=messages // (TURNS + 1) - 1)
        return typical(lambda: teamsite.request("GET", f"/conversations/{conversation}/"), 15)

    fewer, more = bench.sized((1000, 10_000), (200, 2000))
    yield Figure(f"Open a conversation of {fewer:,} messages", "ms", shorter := opening(fewer), at_most=0.25)
    yield Figure(f"Open a conversation of {more:,} messages", "ms", opening(more), at_most=_NO_SLOWER * shorter)


def memory(bench: Bench) -> Iterator[Figure]:
    teamsite, script = Teamsite(bench), replace(SHORT, varied=True)
    team, deadline = teamsite.team(bench.model(script)), now() + 3 * PATIENCE_SECONDS

    def memory_after(runs: int) -> float:
        for _ in range(runs // _RUNS_AT_ONCE):
            insist(now() < deadline, "The runs are taking too long.")
            chat(teamsite, teamsite.conversations(team, _RUNS_AT_ONCE), script)
        time.sleep(1)
        return teamsite.meter().memory()

    first, further = bench.sized((200, 2000), (40, 100))
    yield Figure(f"Memory after {first} runs", "MB", before := memory_after(first))
    yield Figure(f"Memory gained over {further:,} more", "MB", memory_after(further) - before, at_most=_NO_GROWTH)


SUITE = Suite([tools, interfaces, workflows, comparison, timeline, long_conversations, memory])
