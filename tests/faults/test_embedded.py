"""The default: one process, on SQLite."""

import signal
from contextlib import closing
from copy import deepcopy

import pytest

from orchestration.models import Run
from orchestration.runtime.worker.leases import MAX_RECOVERIES
from tests.support.provider import Provider
from tests.support.services import wait_until
from tests.support.site import Site

from .checks import problems
from .workload import ENVIRONMENT, TEAM_TYPES, Workload


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    with closing(Site(tmp_path_factory.mktemp("site"), **ENVIRONMENT)) as site, Provider() as provider:
        with Workload(site.serve().with_new_admin(), provider) as work:
            yield work
        print(site.server.output)


def test_after_kill_9_every_kind_of_run_goes_on_from_its_last_step(work):
    mid_turn = [work.held("Ben", team_type) for team_type in TEAM_TYPES]
    in_review = work.open("magentic").send()
    review = in_review.state(wait=60)["waiting_for"]
    mid_tool = work.held("tool")

    work.site.kill()
    work.site.restart()

    assert review["kind"] == "plan_review"
    assert in_review.state()["waiting_for"] == review
    assert mid_tool.state(wait=60)["waiting_for"]["uncertain"]
    assert [job.finish() for job in (*mid_turn, in_review, mid_tool)] == [{}] * 8
    assert mid_tool.record.tool_calls == 1


def test_ctrl_c_exits_cleanly_with_runs_sockets_and_streams_open_and_the_runs_go_on(work):
    site, jobs = work.site, [work.held("Ben", team_type) for team_type in ("sequential", "magentic")]
    wait_until(lambda: all("Ben begins" in job.viewer.text() for job in jobs), "the pages to show the reply")
    mid_tool, logged = work.held("tool"), len(site.server.output)

    with site.api.stream("GET", f"/runs/{jobs[0].id}/events", headers={"Accept": "text/event-stream"}) as stream:
        lines = stream.iter_lines()
        assert any("Ben begins" in line for line in lines)
        site.server.popen.send_signal(signal.SIGINT)
        with site.database():
            wait_until(Run.objects.filter(pk=jobs[0].id, status="queued").exists, "the run to be handed back")
        mid_tool.gate.release()
        assert site.server.popen.wait(60) == 0

    assert site.server.output[logged:] == ""
    site.restart()
    assert [job.finish() for job in jobs] == [{}, {}]
    assert not any(job.record.of_type("notice") for job in jobs)
    assert mid_tool.finish() == {}
    assert [request["uncertain"] for request in mid_tool.record.of_type("input_requested")] == [False]


def test_a_run_that_kills_its_worker_every_time_fails_with_the_reason_and_can_be_retried(work):
    job = work.held("Ben")

    for life in range(1, MAX_RECOVERIES + 2):
        wait_until(lambda life=life: job.gate.arrivals == life, "the run to reach the fatal step")
        work.site.kill()
        work.site.restart()

    run = job.state(wait=60)
    assert (run["status"], job.gate.arrivals) == ("failed", 10)
    assert "died 10 times in a row" in run["error"]
    job.gate.release()
    work.post(f"/runs/{job.id}/retry")
    assert job.state(wait=60)["status"] == "completed"
    assert job.record.tool_calls == 1


def test_each_check_notices_its_own_fault(work):
    job = work.open().send()
    assert job.finish() == {}

    def noticed(spoil):
        record = deepcopy(job.record)
        spoil(record)
        return list(problems(record))

    assert noticed(lambda record: record.runs[0].update(status="running")) == ["lost_or_stuck"]
    assert noticed(lambda record: record.runs.clear()) == ["lost_or_stuck"]
    last_turn = job.record.of_type("turn_completed")[-1]
    assert noticed(lambda record: record.events.append(last_turn)) == ["turn_doubled_or_missing"]
    assert noticed(lambda record: record.requests.append(record.requests[0])) == ["recorded_call_repeated"]
    assert noticed(lambda record: setattr(record, "tool_calls", 2)) == ["tool_run_twice"]
    assert noticed(lambda record: record.open_page.remove("another thing")) == ["page_differs"]
