import asyncio
from collections.abc import Iterator
from dataclasses import replace

from ..bench import Bench
from ..chatting import App, all_at_once, check_delivery, on_both, one_by_one, warmed
from ..figures import Figure, Unit
from ..measuring import MB, median, percentile
from ..ours import Teamsite
from ..studio import Studio
from ..suite import Suite
from ..workloads import TURNS, W0, W1, Script

_STUDIO_AT_MOST = 100
_UNITS: dict[str, Unit] = {"p50": "s", "p95": "s", "CPU a run": "s", "peak memory": "MB"}
_TARGETS = {
    (50, "p95"): 1.15 * W1.seconds(TURNS),
    (50, "peak memory"): 200 * MB,
    (100, "p95"): 1.25 * W1.seconds(TURNS),
    (100, "CPU a run"): 0.08,
    (100, "peak memory"): 200 * MB,
    (200, "p95"): 9,
}


def w1(bench: Bench) -> Iterator[Figure]:
    model, counts = bench.model(W1), bench.sized((1, 50, 100, 200), (10,))

    def name(count: int, measure: str) -> str:
        return f"W1, {count} at once: {measure}"

    def measure(app: App) -> dict[str, float]:
        team, results = app.team(model), {}
        for count in counts:
            if count <= _STUDIO_AT_MOST or not isinstance(app, Studio):
                batch = all_at_once(app, app.conversations(team, count), W1)
                values = (batch.seconds(50), batch.seconds(95), batch.cpu_per_run, batch.peak_memory)
                results |= {name(count, each): value for each, value in zip(_UNITS, values, strict=True)}
        return results

    ours, peer = on_both(bench, measure)
    for count in counts:
        for each, unit in _UNITS.items():
            if count > 1 or each != "p95":
                key = name(count, each)
                yield Figure(key, unit, ours[key], peer.get(key), at_most=_TARGETS.get((count, each)))


def rest(bench: Bench) -> Iterator[Figure]:
    teamsite, count = Teamsite(bench), bench.sized(100, 10)
    warmed(bench, teamsite)
    conversations = teamsite.conversations(teamsite.team(bench.model(W1)), count)
    with teamsite.meter() as meter:
        chats = asyncio.run(teamsite.chat_over_rest(conversations))
    for chat in chats:
        check_delivery(W1, chat.received, replies=1)
    name, p95 = f"W1, {count} at once over REST", percentile((chat.seconds for chat in chats), 95)
    yield Figure(f"{name}: p95", "s", p95, at_most=1.25 * W1.seconds(TURNS))
    yield Figure(f"{name}: CPU a run", "s", meter.cpu / count)


def latency(bench: Bench) -> Iterator[Figure]:
    # W1's pace, with replies cut short: only the first word matters here.
    paced, repeats = replace(W1, words=5), bench.sized(15, 5)

    def measure(app: App) -> dict[str, float]:
        slow = one_by_one(app, app.conversations(app.team(bench.model(paced)), repeats), paced)
        instant = one_by_one(app, app.conversations(app.team(bench.model(W0)), 2 * repeats), W0)
        return {
            "first": median(chat.first_text for chat in slow) - paced.wait,
            "whole": median(chat.seconds for chat in instant),
        }

    ours, peer = on_both(bench, measure)
    yield Figure("Delay added before the first token", "ms", ours["first"], peer.get("first"), at_most=0.025)
    yield Figure("W0, a whole run", "ms", ours["whole"], peer.get("whole"), at_most=0.08)


def engine(bench: Bench) -> Iterator[Figure]:
    def cpu_per_turn(name: str, script: Script) -> float:
        runs = bench.engine(name, "sequential", bench.model(script), bench.sized(7, 3))
        for run in runs:
            check_delivery(script, run["received"])
        return median(run["cpu"] for run in runs) / TURNS

    # Chunks that arrive together are read together, which hides the cost of waking up for each.
    for arrival, script in (("at once", W0), ("2 ms apart", replace(W0, gap=0.002))):
        ours, peer = cpu_per_turn("library", script), cpu_per_turn("framework", script) if bench.peers else None
        yield Figure(f"Engine CPU for a turn of 200 chunks, {arrival}", "ms", ours, peer, at_most=0.02)


SUITE = Suite(
    [w1, rest, latency, engine],
    f"W1 takes the model {W1.seconds(TURNS):g} s. The peer is AutoGen Studio; for the engine, Agent Framework.",
)
