"""`python -m benchmarks answers --base-url URL --model NAME`: how often a real model's teams answer rightly."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from ..bench import Bench
from . import handbook, results, sheets
from .entrants import ENTRANTS, OURS, PEER, Entrants, suits
from .relay import Json, Relay
from .tasks import SETS, Kind, Task, load

KEY_VARIABLE = "BENCHMARK_API_KEY"

_MADE = {"sheets": sheets.tasks, "handbook": handbook.tasks}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks answers",
        description="Count right answers on a real model. With --results and no --base-url, only print the table.",
    )
    add = parser.add_argument
    add("--base-url", metavar="URL", help=f"an OpenAI-compatible address; any key is read from {KEY_VARIABLE}")
    add("--model", metavar="NAME")
    add("--entrants", nargs="+", choices=ENTRANTS, help=f"default: {' '.join(OURS)}")
    add("--set", choices=(*SETS, *_MADE), default=SETS[0], help="default: %(default)s")
    add("--tasks", nargs="+", metavar="NAME")
    add("--kinds", nargs="+", choices=get_args(Kind))
    add("--time-limit", type=float, default=300, metavar="SECONDS", help="for each task (default: %(default)s)")
    add("--results", type=Path, metavar="FILE", help="append each attempt to this JSONL file, and skip those it has")
    return parser


def _chosen(parser: argparse.ArgumentParser, options: argparse.Namespace) -> list[Task]:
    if options.set in _MADE and PEER in (options.entrants or ()):
        parser.error("The peer is given attachments as text, and these are too long for that.")
    tasks = _MADE[options.set]() if options.set in _MADE else load(options.set)
    if unknown := set(options.tasks or ()) - {task.name for task in tasks}:
        parser.error(f"The {options.set} set has no task {', '.join(sorted(unknown))}.")
    named = [task for task in tasks if not options.tasks or task.name in options.tasks]
    return [task for task in named if not options.kinds or task.kind in options.kinds]


def _run(options: argparse.Namespace, tasks: Sequence[Task], earlier: Sequence[Json]) -> list[Json]:
    done = {(result["entrant"], result["task"]) for result in earlier}
    names = dict.fromkeys(options.entrants or OURS)
    to_do = [(name, task) for name in names for task in tasks if suits(name, task) and (name, task.name) not in done]
    new = []
    with Relay(options.base_url, os.environ.get(KEY_VARIABLE, "")) as relay, Bench(quick=False, peers=True) as bench:
        entrants = Entrants(bench, relay, options.model, options.time_limit)
        for name, task in to_do:
            attempt, calls = entrants.attempt(name, task), relay.take_calls()
            _insist_on_a_model(calls)
            new.append(result := results.result_of(name, options.model, task, attempt, calls))
            if options.results:
                results.append(options.results, result)
            print(results.line(result), flush=True)
    return new


def _insist_on_a_model(calls: Sequence[Json]) -> None:
    """A server that is down, or a wrong key, is no entrant's wrong answer, and must not be kept as one."""
    if calls and (calls[-1].get("unreachable") or calls[-1]["status"] in (401, 403, 404, 429, 503)):
        raise SystemExit(f"The model did not answer, so this task is not recorded: {calls[-1]['error'][:300]}")


def main(arguments: Sequence[str]) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    tasks = _chosen(parser, options)
    found = results.read(options.results) if options.results else []
    if options.base_url and options.model:
        if others := {result["model"] for result in found} - {options.model}:
            parser.error(f"{options.results} holds results of {', '.join(others)}. Give each model its own file.")
        found += _run(options, tasks, found)
    elif options.base_url or not found:
        parser.error("Give --base-url and --model, or --results with a file of earlier results.")
    print(f"\n{results.table(found, tasks, options.entrants or ENTRANTS)}")
