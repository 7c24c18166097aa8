"""Filling an installation with things to open."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction

from orchestration.models import Conversation, Event, Run

from . import text
from .bench import Bench
from .ours import Teamsite
from .workloads import TASK, W0, Script

_RUNS_IN_THE_CONVERSATION = 3
_RUNS_AT_ONCE = 20


@dataclass(frozen=True)
class Size:
    members: int = 3
    """Each takes a turn in every run, so this also sets the turns."""
    words: int = 200
    conversations: int = 40
    teams: int = 10
    attachment_words: int = 15_000
    viewers: int = 2

    def times(self, factor: int) -> Size:
        return Size(**{name: value * factor for name, value in vars(self).items()})


@dataclass
class Installation:
    teamsite: Teamsite
    size: Size
    script: Script
    agents: list[int]
    ids: dict[str, Any]
    """One of each kind of object, the largest, by the word that comes before its id in an address."""

    def new_conversation(self) -> int:
        return self.teamsite.conversations(self.ids["teams"], 1)[0]


def attachment(size: Size) -> dict[str, tuple[str, bytes]]:
    return {"files": ("notes.md", text.markdown(size.attachment_words, "attachment").encode())}


def populate(bench: Bench, size: Size) -> Installation:
    teamsite, script = Teamsite(bench), replace(W0, words=size.words, varied=True)
    _add_background(bench, teamsite, size)
    roles = [(f"Member {n}", text.plain(12, n), text.markdown(size.words // 2, n)) for n in range(size.members)]
    agents = teamsite.agents(bench.model(script), roles)
    team, server = teamsite.team_of(agents), teamsite.time_server()["id"]
    teamsite.request("PATCH", f"/api/v1/teams/{team}", json={"description": text.plain(30, "description")})
    configuration = teamsite.request("GET", f"/api/v1/agents/{agents[0]}").json()["llm_configuration_id"]
    ids = {
        "agents": agents[0],
        "comparisons": _add_comparison(teamsite, team),
        "gallery": "launch-brief",
        "history": 1,
        "llm-configurations": configuration,
        "mcp-servers": server,
        "models": configuration,
        "people": teamsite.site.user.pk,
        "servers": server,
        "teams": team,
        "workflows": teamsite.chain(agents[0], size.members),
    }
    return Installation(teamsite, size, script, agents, ids | _add_conversation(teamsite, team, size))


def _add_conversation(teamsite: Teamsite, team: int, size: Size) -> dict[str, int]:
    [conversation] = teamsite.conversations(team, 1)
    for _ in range(_RUNS_IN_THE_CONVERSATION):
        run = teamsite.finished(teamsite.send(conversation))["id"]
    upload = teamsite.request("POST", f"/api/v1/conversations/{conversation}/attachments", files=attachment(size))
    events = teamsite.request("GET", f"/api/v1/runs/{run}/events").json()["items"]
    fork_point = [event["seq"] for event in events if event["type"] == "turn_completed"][-2]
    fork = teamsite.finished(teamsite.create(f"/runs/{run}/fork", after_seq=fork_point)["id"])
    return {
        "branch": fork["conversation_id"],
        "calls": teamsite.request("GET", f"/api/v1/runs/{run}/calls").json()["items"][-1]["id"],
        "conversations": conversation,
        "files": upload.json()["items"][0]["id"],
        "fork_point": fork_point,
        "runs": run,
    }


def _add_comparison(teamsite: Teamsite, team: int) -> int:
    comparison = teamsite.create("/comparisons", team_id=team, types=["sequential", "concurrent"], text=TASK)
    for trial in comparison["repeats"][0]["runs"]:
        teamsite.finished(trial["run_id"])
    return comparison["id"]


def _add_background(bench: Bench, teamsite: Teamsite, size: Size) -> None:
    roles = [(f"Agent {n}", text.plain(12, n), text.plain(60, n)) for n in range(size.teams)]
    agents = teamsite.agents(bench.model(replace(W0, varied=True)), roles)
    teams = [teamsite.team_of(agents[n : n + 2], name=f"Team {n}") for n in range(size.teams)]
    for first in range(0, size.conversations, _RUNS_AT_ONCE):
        numbers = range(first, min(first + _RUNS_AT_ONCE, size.conversations))
        runs = [teamsite.send(*teamsite.conversations(teams[n % len(teams)], 1), text.plain(15, n)) for n in numbers]
        for run in runs:
            teamsite.finished(run)


def repeat_last_run(teamsite: Teamsite, conversation: int, script: Script, times: int) -> None:
    """Copies a real run's rows, with new replies: thousands of runs that each resend their history take too long."""
    with teamsite.site.database(), transaction.atomic():
        run = Run.objects.filter(conversation=conversation).latest("pk")
        events, copies = list(run.events.order_by("seq")), []
        seq = events[-1].seq
        for _ in range(times):
            run.pk = None
            run.save(force_insert=True)
            for event in map(copy, events):
                event.pk, event.run_id, event.seq = None, run.pk, (seq := seq + 1)
                if event.type == "turn_completed":
                    reply = text.reply(script, seq)
                if event.type in ("turn_completed", "output"):
                    event.data = event.data | {"text": reply}
                copies.append(event)
        Event.objects.bulk_create(copies)
        Conversation.objects.filter(pk=conversation).update(last_seq=seq)
