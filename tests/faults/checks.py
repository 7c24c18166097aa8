"""What must hold for a run of the workload, whatever happened to the processes meanwhile."""

from dataclasses import dataclass, field
from itertools import zip_longest


@dataclass
class Record:
    team_type: str
    requests: list[dict] = field(default_factory=list)
    """Those that reached the model server, in order."""
    tool_calls: int = 0
    """As counted by the tool's server."""
    runs: list[dict] = field(default_factory=list)
    events: list[dict] = field(default_factory=list)
    open_page: list[str] = field(default_factory=list)
    fresh_page: list[str] = field(default_factory=list)

    def of_type(self, kind):
        return [event for event in self.events if event["type"] == kind]


def lost_or_stuck(record):
    ends = [(run["status"], run["stop_reason"], run["error"]) for run in record.runs]
    return ends != [("completed", "finished", None)] and f"The conversation's runs are {ends}."


def turn_doubled_or_missing(record):
    expected = ["Ana", "Ben", "Lee"] if record.team_type == "magentic" else ["Ana", "Ben"]
    started = sorted(event["member"] for event in record.of_type("turn_started"))
    said = sorted((event["member"], event["text"].count("begins")) for event in record.of_type("turn_completed"))
    return (started, said) != (expected, [(name, 1) for name in expected]) and f"{started} started; {said} ended."


def recorded_call_repeated(record):
    """A call that was cut off may be made again. One whose reply was recorded may not."""
    recorded = [number for event in record.of_type("model_called") if (number := event["usage"]["input_tokens"])]
    repeated = [number for number in recorded if record.requests[number - 1] in record.requests[number:]]
    return (repeated or not recorded) and f"Of the recorded requests {recorded}, {repeated} were sent again."


def tool_run_twice(record):
    outcomes = [event["outcome"] for event in record.of_type("tool_completed")]
    allowed = (1,) if outcomes == ["ok"] else (0, 1)
    return record.tool_calls not in allowed and f"The tool ran {record.tool_calls} times, with outcomes {outcomes}."


def page_differs(record):
    differing = (pair for pair in zip_longest(record.open_page, record.fresh_page) if pair[0] != pair[1])
    return next((f"The open page has {ours!r} where a fresh one has {theirs!r}." for ours, theirs in differing), None)


CHECKS = (lost_or_stuck, turn_doubled_or_missing, recorded_call_repeated, tool_run_twice, page_differs)


def problems(record):
    return {check.__name__: problem for check in CHECKS if (problem := check(record))}
