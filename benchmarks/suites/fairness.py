import asyncio
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import aiohttp

from orchestration.models import Conversation, Run
from tests.support.services import PostgreSQL, Redis, wait_until
from tests.support.site import MANAGE

from ..bench import Bench
from ..chatting import one_by_one, warmed
from ..figures import Figure
from ..measuring import MB, PATIENCE_SECONDS, insist, median, now
from ..ours import Teamsite
from ..suite import Suite
from ..workloads import SHORT, TASK, W0, W1

_WORKERS = 2
_SECONDS_BETWEEN_CHATS = 0.25


def _start(bench: Bench, on_redis: bool, open_files: int | None = None) -> Teamsite:
    options: dict[str, Any] = {}
    if open_files:
        options["program"] = ("sh", "-c", f'ulimit -n {open_files} && exec "$@"', "sh", sys.executable, MANAGE)
    if on_redis:
        redis, postgresql = (bench.enter_context(closing(service())).start() for service in (Redis, PostgreSQL))
        options |= {"TEAMSITE_REDIS_URL": redis.url, "TEAMSITE_DATABASE_URL": postgresql.new_database()}
    teamsite = Teamsite(bench, _WORKERS if on_redis else 0, **options)
    warmed(bench, teamsite, runs=6)
    return teamsite


def _name(on_redis: bool) -> str:
    return "On Redis" if on_redis else "Embedded"


def _queue_copies(run_id: int, count: int) -> None:
    """Straight into the database, since they would be worked off nearly as fast as the API took them."""
    run = Run.objects.select_related("conversation").get(pk=run_id)
    conversations = [Conversation(owner_id=run.owner_id, team_id=run.conversation.team_id) for _ in range(count)]
    copied = {"owner_id": run.owner_id, "stored_spec": run.stored_spec, "message": run.message}
    Run.objects.bulk_create(
        Run(conversation=each, **copied) for each in Conversation.objects.bulk_create(conversations)
    )


def _chat_seconds(teamsite: Teamsite, team: int, repeats: int) -> float:
    times = []
    for conversation in teamsite.conversations(team, repeats):
        time.sleep(_SECONDS_BETWEEN_CHATS)
        times += (chat.seconds for chat in one_by_one(teamsite, [conversation], W0))
    return median(times)


def _second_user(bench: Bench, on_redis: bool) -> Iterator[Figure]:
    teamsite, count, repeats = _start(bench, on_redis), bench.sized(10_000, 2000), bench.sized(21, 9)
    [conversation] = teamsite.conversations(teamsite.team(bench.model(W0)), 1)
    original = teamsite.finished(teamsite.send(conversation))["id"]
    teamsite.sign_in_as_another()
    team = teamsite.team(bench.model(W0))
    idle = _chat_seconds(teamsite, team, repeats)

    with teamsite.site.database():
        _queue_copies(original, count)
        theirs = Run.objects.exclude(owner_id=teamsite.site.user.pk).filter(pk__gt=original)
        done = theirs.filter(status="completed")
        wait_until(lambda: done.count() >= 30, "the queue to move")
        before, began = done.count(), now()
        busy = _chat_seconds(teamsite, team, repeats)
        seconds_each = (now() - began) / (done.count() - before)
        insist(theirs.filter(status="queued").exists(), "The queue ran out before the chats did.")

    name = f"{_name(on_redis)}, {count:,} W0 runs of another's queued"
    yield Figure(f"{name}: a W0 chat before", "ms", idle)
    yield Figure(f"{name}: a W0 chat meanwhile", "ms", busy, at_most=2 * idle)
    yield Figure(f"{name}: time for each queued run", "ms", seconds_each)


async def _post_together(teamsite: Teamsite, conversations: list[int]) -> Counter[str]:
    async def post(conversation: int) -> str:
        try:
            async with session.post(f"/api/v1/conversations/{conversation}/messages", json={"text": TASK}) as answer:
                await answer.read()
        except aiohttp.ClientError:
            return "failed"
        if answer.status in (429, 503) and "Retry-After" in answer.headers:
            return "told to retry"
        return "accepted" if answer.status == 201 else "failed"

    async with asyncio.timeout(PATIENCE_SECONDS), teamsite.program() as session:
        return Counter(await asyncio.gather(*map(post, conversations)))


def _flood(bench: Bench, on_redis: bool) -> Iterator[Figure]:
    count, open_files = bench.sized((2000, 1024), (400, 256))
    teamsite = _start(bench, on_redis, open_files)
    team = teamsite.team(bench.model(SHORT))
    with teamsite.site.database():
        made = Conversation.objects.bulk_create(
            Conversation(owner_id=teamsite.site.user.pk, team_id=team) for _ in range(count)
        )
        runs = Run.objects.filter(conversation__team=team)
        with teamsite.meter(teamsite.site.server) as meter:
            answers = asyncio.run(_post_together(teamsite, [each.pk for each in made]))
            wait_until(lambda: not runs.filter(ended_at=None).exists(), "the runs to end", PATIENCE_SECONDS)
        completed = runs.filter(status="completed").count()
    insist(completed == answers["accepted"], f"Of {answers['accepted']} accepted messages, {completed} were answered.")

    name = f"{_name(on_redis)}, {count:,} messages at once, {open_files:,} open files"
    yield Figure(f"{name}: told to retry", "", answers["told to retry"])
    yield Figure(f"{name}: failed", "", answers["failed"], at_most=0)
    yield Figure(f"{name}: peak memory of `serve`", "MB", meter.peak_memory, at_most=300 * MB)
    yield Figure(f"{name}: peak threads of `serve`", "", meter.peak_threads, at_most=64)


def _wide_teams(bench: Bench, on_redis: bool) -> Iterator[Figure]:
    teamsite, count = _start(bench, on_redis, 256), bench.sized(8, 4)
    members = teamsite.agents(bench.model(replace(W1, words=20, wait=1)), [(f"m{n}", "", "") for n in range(30)])
    conversations = teamsite.conversations(teamsite.team_of(members, "concurrent"), count)
    runs = [teamsite.finished(run) for run in list(map(teamsite.send, conversations))]
    repeated = sum(run["usage"]["model_calls"] - len(members) for run in runs)
    name = f"{_name(on_redis)}, {count} runs of 30 members, 256 open files"
    yield Figure(f"{name}: runs that fell short", "", sum(not run["ok"] for run in runs), at_most=0)
    yield Figure(f"{name}: calls made again", "", repeated, at_most=0)


def _part(measure: Any, on_redis: bool) -> Any:
    part: Any = partial(measure, on_redis=on_redis)
    part.__name__ = measure.__name__.lstrip("_") + ("_on_redis" if on_redis else "")
    return part


SUITE = Suite(
    [_part(measure, on_redis) for on_redis in (False, True) for measure in (_second_user, _flood, _wide_teams)],
    f"On Redis there are one web process, {_WORKERS} workers and PostgreSQL.",
)
