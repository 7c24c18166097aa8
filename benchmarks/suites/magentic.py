import json
import os
from collections.abc import Iterator
from dataclasses import replace

from ..bench import Bench, Model
from ..chatting import chat, check_delivery, warmed
from ..figures import Figure, Unit
from ..ours import Teamsite
from ..playing import Json, content, final_answer
from ..suite import Suite
from ..workloads import LEAD, WORKERS, M, Script

_UNITS: dict[str, Unit] = {
    "wall time": "s",
    "calls in series": "",
    "prompt characters": "",
    "the same with reply schemas": "",
    "characters outside a cacheable prefix": "",
}
_CHAIN_TARGETS = {"wall time": {"times_less": 1}, "characters outside a cacheable prefix": {"times_less": 1.3}}
_TARGETS: dict[str, Json] = {
    "3 independent steps": {
        "wall time": {"times_less": 2},
        "calls in series": {"at_most": 4},
        "prompt characters": {"times_less": 1.7},
    },
    "10 independent steps": {"wall time": {"times_less": 2}},
    "a chain of 3": _CHAIN_TARGETS,
    "a chain of 10": _CHAIN_TARGETS,
}


def _before(call: Json, calls: list[Json]) -> list[Json]:
    """The calls that had begun to answer: it may depend on those, and a provider may have cached them."""
    return [other for other in calls if other["first_word"] < call["began"]]


def _calls_in_series(calls: list[Json]) -> int:
    for call in calls:
        call["depth"] = 1 + max((other["depth"] for other in _before(call, calls)), default=0)
    return max(call["depth"] for call in calls)


def _shared_prefix(one: Json, other: Json) -> int:
    length = 0
    for mine, theirs in zip(one["request"]["messages"], other["request"]["messages"], strict=False):
        if (mine["role"], mine.get("name")) != (theirs["role"], theirs.get("name")):
            break
        length += len(os.path.commonprefix([content(mine), content(theirs)]))  # noqa: RUF071 (this is text, not paths)
        if content(mine) != content(theirs):
            break
    return length


def _results(seconds: float, received: str, model: Model) -> list[float]:
    check_delivery(final_answer(model.script), received, replies=1)
    calls = sorted(model.take_calls(), key=lambda call: call["began"])
    requests = [call["request"] for call in calls]
    characters = sum(len(content(message)) for request in requests for message in request["messages"])
    schemas = sum(len(json.dumps(request["response_format"])) for request in requests if "response_format" in request)
    cached = sum(max((_shared_prefix(call, other) for other in _before(call, calls)), default=0) for call in calls)
    return [seconds, _calls_in_series(calls), characters, characters + schemas, characters - cached]


def _ours(bench: Bench, teamsite: Teamsite, script: Script) -> list[float]:
    model = bench.model(script)
    [run] = chat(teamsite, teamsite.conversations(teamsite.magentic_team(model), 1), script, script.steps)
    return _results(run.seconds, run.received, model)


def _framework(bench: Bench, script: Script) -> list[float]:
    model = bench.model(script)
    [run] = bench.engine("framework", "magentic", model, repeats=1)
    check_delivery(script, run["received"], script.steps)
    return _results(run["seconds"], run["received"], model)


def m(bench: Bench) -> Iterator[Figure]:
    teamsite = Teamsite(bench)
    warmed(bench, teamsite)
    for steps in bench.sized((3, 10), (3,)):
        # The peer's ledger names one worker a round, so it runs independent steps as it does a chain.
        peer = _framework(bench, replace(M, steps=steps)) if bench.peers else [None] * len(_UNITS)
        for shape, at_once in ((f"{steps} independent steps", len(WORKERS)), (f"a chain of {steps}", 1)):
            ours = _ours(bench, teamsite, replace(M, steps=steps, at_once=at_once))
            for (measure, unit), our, their in zip(_UNITS.items(), ours, peer, strict=True):
                yield Figure(f"M, {shape}: {measure}", unit, our, their, **_TARGETS[shape].get(measure, {}))


def resuming(bench: Bench) -> Iterator[Figure]:
    """A run that pauses before each round, with replies of 20 words. Each figure is the mean of 20 resumes."""
    teamsite, rounds = Teamsite(bench), bench.sized(300, 60)
    agents = teamsite.agents(bench.model(Script(words=20, steps=2 * rounds)), [("lead", "", LEAD), *WORKERS])
    team = teamsite.team_of(agents, "magentic", pause_between_turns=True, max_model_calls=4 * rounds)
    path = f"/api/v1/runs/{teamsite.send(teamsite.conversations(team, 1)[0])}"

    def cpu_a_resume(count: int) -> float:
        with teamsite.meter() as meter:
            for _ in range(count):
                pause = teamsite.request("GET", f"{path}?wait=60").json()["waiting_for"]
                teamsite.request("POST", f"{path}/respond", json={"request_id": pause["id"], "action": "continue"})
        return meter.cpu / count

    _, early, _, late = map(cpu_a_resume, (20, 20, rounds - 50, 20))
    yield Figure("Server CPU for a resume at round 30", "ms", early)
    yield Figure(f"Server CPU for a resume at round {rounds}", "ms", late, at_most=2 * early)


SUITE = Suite(
    [m, resuming], "The peer is Agent Framework. The replies are scripted, so this measures no answer quality."
)
