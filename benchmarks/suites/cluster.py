import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.support.services import PostgreSQL, Redis

from ..bench import Bench
from ..chatting import all_at_once, chat
from ..figures import Figure
from ..measuring import percentile, timed
from ..ours import Teamsite
from ..suite import Suite
from ..workloads import TURNS, W0, W1

_WORKERS = 2
_PAGE = "/teams/"
_SECONDS_BETWEEN_PAGES = 0.1


def _page_times(teamsite: Teamsite, over: threading.Event) -> list[float]:
    times = []
    while not over.wait(_SECONDS_BETWEEN_PAGES):
        times.append(timed(lambda: teamsite.request("GET", _PAGE)))
    return times


def w1(bench: Bench) -> Iterator[Figure]:
    redis, postgresql = (bench.enter_context(closing(service())).start() for service in (Redis, PostgreSQL))
    teamsite = Teamsite(bench, _WORKERS, TEAMSITE_REDIS_URL=redis.url, TEAMSITE_DATABASE_URL=postgresql.new_database())
    # Several batches, so that each worker has started and had a run.
    warming = teamsite.team(bench.model(W0))
    for _ in range(3):
        chat(teamsite, teamsite.conversations(warming, 10), W0)
    teamsite.request("GET", _PAGE)

    count, over = bench.sized(100, 10), threading.Event()
    conversations = teamsite.conversations(teamsite.team(bench.model(W1)), count)
    with ThreadPoolExecutor() as pool:
        pages = pool.submit(_page_times, teamsite, over)
        try:
            batch = all_at_once(teamsite, conversations, W1)
        finally:
            over.set()
    name = f"Cluster, W1, {count} at once"
    yield Figure(f"{name}: p50", "s", batch.seconds(50))
    yield Figure(f"{name}: p95", "s", batch.seconds(95), at_most=1.25 * W1.seconds(TURNS))
    yield Figure(f"{name}: the Teams page meanwhile, p95", "ms", percentile(pages.result(), 95), at_most=0.2)
    yield Figure(f"{name}: CPU a run", "s", batch.cpu_per_run)
    yield Figure(f"{name}: peak memory", "MB", batch.peak_memory)


SUITE = Suite([w1], f"One web process and {_WORKERS} workers. CPU and memory leave out Redis and PostgreSQL.")
