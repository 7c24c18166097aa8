"""Rules of recovery that need no process to die."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from orchestration.engine.events import Notice
from orchestration.models import Event, Run
from orchestration.runtime.database import writing
from orchestration.runtime.lifecycle import run_settled
from orchestration.runtime.worker import leases


@pytest.fixture
def runs(api, provider):
    team = api.make_team(provider, "sequential", "Ana")
    return [api.send(team)["id"] for _ in range(3)]


def statuses():
    return list(Run.objects.order_by("pk").values_list("status", flat=True))


def test_a_run_that_cannot_be_recovered_holds_up_no_other(runs):
    for pk in runs:
        leases.claim(pk, "a worker that dies")
    leases.expire_all()
    Run.objects.filter(pk=runs[0]).update(stop_requested=True, check_after=timezone.now() - timedelta(minutes=1))
    Event.objects.filter(run_id=runs[0]).update(data={"type": "unreadable"})

    leases.sweep([])

    assert statuses() == ["running", "queued", "queued"]


def test_a_run_ends_even_if_telling_others_of_it_fails(api, runs, request):
    def fail(run, **_):
        Run.objects.create(pk=run.pk)

    run_settled.connect(fail)
    request.addfinalizer(lambda: run_settled.disconnect(fail))

    assert api.post(f"/runs/{runs[0]}/stop").json()["status"] == "stopped"


def test_a_server_that_starts_leaves_a_run_in_a_terminal_alone(runs):
    leases.claim(runs[0], "an earlier server")
    leases.claim(runs[1], "a terminal")
    leases.renew("a terminal", [runs[1]], serves_queue=False)

    leases.expire_all()
    leases.sweep([])

    assert statuses() == ["queued", "running", "queued"]


def test_a_commit_opens_no_pipeline_in_which_a_frozen_worker_would_keep_its_locks(runs):
    claim, pipelined = leases.claim(runs[0], "a worker"), []

    def note(execute, sql, params, many, context):
        pipelined.append(many)
        return execute(sql, params, many, context)

    with connection.execute_wrapper(note), writing():
        recorder, run = leases.hold(claim.run)
        recorder.add(run, *(Notice(text=str(number)) for number in range(100)))

    assert set(pipelined) == {False}
    assert [row.value.text for row in run.events.filter(type="notice").order_by("seq")] == list(map(str, range(100)))
