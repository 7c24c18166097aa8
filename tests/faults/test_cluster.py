"""A web process and two workers on Redis and PostgreSQL. The tests share them, and leave them in working order."""

import signal
import time
from contextlib import closing

import pytest

from orchestration.runtime.worker.leases import LEASE
from tests.support.provider import Gate, Provider
from tests.support.services import Redis, free_port, wait_until
from tests.support.site import Site

from .processes import holder_of, start_stopped_workers, wait_for_workers
from .workload import ENVIRONMENT, Workload

IDLE_SECONDS = 60


@pytest.fixture(scope="module")
def redis():
    with closing(Redis()) as server:
        yield server.start()


@pytest.fixture(scope="module")
def shared_work(tmp_path_factory, redis, postgresql):
    services = {"TEAMSITE_REDIS_URL": redis.url, "TEAMSITE_DATABASE_URL": postgresql.new_database()}
    with closing(Site(tmp_path_factory.mktemp("site"), **services, **ENVIRONMENT)) as site, Provider() as provider:
        with Workload(site.serve(workers=2).with_new_admin(), provider) as work:
            # Opened now, so that its minute passes while the other tests run.
            work.idle = work.open(hold="Ben")
            wait_until(lambda: work.idle.viewer.connections, "the socket to open")
            work.idle_until = time.monotonic() + IDLE_SECONDS
            yield work
        for process in site.processes:
            print(process.output)


@pytest.fixture
def work(shared_work):
    wait_for_workers(shared_work.site)
    return shared_work


def streams_live(job):
    """A reply that is not finished is stored nowhere, so only pushes can bring it to the page."""
    return wait_until(lambda: job.nudge() and "Ben begins" in job.viewer.text(), "the page to show the reply")


def test_a_killed_workers_runs_go_on_elsewhere_and_an_approved_tool_is_not_run_again(work):
    spare, victim = work.site.workers
    assert spare.stop() == 0
    mid_turn, mid_tool = work.held("Ben", "magentic"), work.held("tool")

    victim.kill()
    start_stopped_workers(work.site)

    assert mid_tool.state(wait=90)["waiting_for"]["uncertain"]
    assert (mid_turn.finish(), mid_tool.finish()) == ({}, {})
    assert mid_tool.record.tool_calls == 1
    assert "interrupted" in mid_turn.viewer.text()


def test_a_worker_frozen_past_its_lease_writes_nothing_when_it_wakes(work):
    job = work.held("Ana")
    frozen = holder_of(work.site, job.id)

    frozen.popen.send_signal(signal.SIGSTOP)
    try:
        # The reply is now waiting for it, and is the first thing that it sees on waking.
        job.gate.release()
        job.hold, job.gate = "Ben", Gate()
        streams_live(job)
    finally:
        frozen.popen.send_signal(signal.SIGCONT)

    # Once it has stopped, it has written all that it ever will.
    assert frozen.stop() == 0
    assert job.finish() == {}


def test_sigterm_hands_runs_over_without_a_trace(work):
    job = work.held("Ben", "handoff")

    assert holder_of(work.site, job.id).stop(signal.SIGTERM) == 0

    assert job.finish() == {}
    assert job.record.of_type("notice") == []


def test_a_run_does_not_notice_that_a_web_process_was_killed_and_its_page_catches_up(work):
    port = free_port()
    web = work.site.spawn("serve", "--port", port)
    job = work.held("Ben", "selector", url=f"http://127.0.0.1:{port}")
    streams_live(job)

    web.kill()
    job.gate.release()
    assert job.state(wait=60)["status"] == "completed"
    web.start()

    assert job.finish() == {}
    assert (job.gate.arrivals, job.viewer.connections) == (1, 2)
    assert web.stop() == 0


def test_redis_losing_its_queue_loses_no_run_and_pushes_come_back(work, redis):
    working = work.held("Ben", "group_chat")
    for worker in work.site.workers:
        worker.popen.send_signal(signal.SIGSTOP)
    try:
        # More than the frozen workers' last requests can take off the queue.
        queued = [work.open().send() for _ in range(3)]
        redis.stop()
    finally:
        for worker in work.site.workers:
            worker.popen.send_signal(signal.SIGCONT)

    sent_meanwhile = work.open(hold="Ben").send()
    assert working.finish() == {}
    redis.start()

    streams_live(sent_meanwhile)
    assert [job.finish() for job in (*queued, sent_meanwhile)] == [{}] * 4


def test_a_viewer_that_stops_reading_holds_up_nobody_and_later_catches_up(work):
    stalled = work.open()
    # Twelve bytes each in a frame: more than a viewer may leave unconfirmed, yet few enough characters for one page.
    stalled.long_text = "🙂" * 45_000
    wait_until(lambda: stalled.viewer.connections, "the socket to open")
    stalled.viewer.reading = False

    stalled.send()
    wait_until(lambda: stalled.nudge(wait=5)["status"] == "completed", "the run to end")
    assert work.open().send().finish() == {}

    assert "Ben begins" not in stalled.viewer.text()
    stalled.viewer.reading = True
    assert stalled.finish() == {}


def test_a_socket_that_was_idle_for_a_minute_still_streams(work):
    time.sleep(max(0, work.idle_until - time.monotonic()))

    streams_live(work.idle.send())

    assert work.idle.finish() == {}
    assert work.idle.viewer.connections == 1


def test_postgresql_away_for_longer_than_a_lease_interrupts_no_run(work, postgresql):
    answered_meanwhile, still_talking = work.held("Ben", "concurrent"), work.held("Ben")
    streamed = {"headers": {"Accept": "text/event-stream"}}

    with work.site.api.stream("GET", f"/runs/{still_talking.id}/events", **streamed) as stream:
        postgresql.stop()
        answered_meanwhile.gate.release()
        time.sleep(LEASE.total_seconds() + 1)
        postgresql.start()

        assert (answered_meanwhile.finish(), still_talking.finish()) == ({}, {})
        assert any('"output"' in line for line in stream.iter_lines())
    assert (answered_meanwhile.gate.arrivals, still_talking.gate.arrivals) == (1, 1)
