"""Which queued run starts next."""

import threading
from concurrent.futures import wait

import pytest
from django.db import connection

from orchestration.models import Conversation, Run, User
from orchestration.runtime import database, lifecycle
from orchestration.runtime.worker import scheduler
from orchestration.runtime.worker.scheduler import Scheduler


class Worker:
    """A scheduler whose runs do nothing until they are ended."""

    def __init__(self, name="worker"):
        self.scheduler, self.at_work = Scheduler(name), []

    def start_next(self, idle=True):
        claim, _ = self.scheduler.claim_next(self.at_work, idle=idle)
        self.at_work += [claim.run] if claim else []
        return claim and claim.run

    def start_all(self, idle=True):
        return [run.message["text"] for run in iter(lambda: self.start_next(idle), None)]

    def end(self, run):
        Run.objects.filter(pk=run.pk).update(status="completed")
        self.at_work.remove(run)
        self.scheduler.ended(run)


def queue(owner, count, text="", **fields):
    conversations = Conversation.objects.bulk_create(Conversation(owner=owner) for _ in range(count))
    fields |= {"owner": owner, "stored_spec": {}, "message": {"text": text or owner.username}}
    Run.objects.bulk_create(Run(conversation=each, **fields) for each in conversations)


def test_owners_take_turns_whoever_queued_first(user, other_user):
    queue(user, 4)
    queue(other_user, 2)
    assert Worker().start_all() == ["user", "other", "user", "other", "user", "user"]


def test_backlogs_take_turns_even_when_each_run_ends_before_the_next_starts(user, other_user):
    queue(user, 3)
    queue(other_user, 3, lane="comparison:1", lane_width=1)
    worker, order = Worker(), []
    while run := worker.start_next():
        order.append(run.message["text"])
        worker.end(run)
    assert order == ["user", "other"] * 3


def test_on_a_busy_worker_each_persons_backlog_still_moves(user, other_user, monkeypatch):
    monkeypatch.setattr(scheduler, "_LONGEST_BACKLOG_WAIT_SECONDS", 3600)
    queue(user, 9, lane="comparison:1", lane_width=4)
    queue(other_user, 9, lane="comparison:2", lane_width=1)
    worker = Worker()
    worker.start_all()
    for run in worker.at_work[:2]:
        worker.end(run)
    assert worker.start_all(idle=False) == ["other", "user"]


def test_chats_go_before_lanes_and_a_full_lane_holds_up_no_other(user, other_user):
    queue(user, 3, "first lane", lane="comparison:1", lane_width=2)
    queue(user, 2, "second lane", lane="comparison:2", lane_width=1)
    queue(user, 1, "chat")
    queue(other_user, 2, "chat")
    assert Worker().start_all() == ["chat"] * 3 + ["first lane", "second lane", "first lane"]


def test_the_owners_cap_holds_across_workers(user):
    User.objects.update(max_simultaneous_runs=2)
    queue(user, 4)
    one, another = Worker("one"), Worker("another")
    first = one.start_next()
    assert (len(another.start_all()), one.start_all()) == (1, [])
    one.end(first)
    assert len(one.start_all()) == 1


def test_a_busy_worker_holds_back_a_backlog_but_no_chat(user, other_user, monkeypatch):
    monkeypatch.setattr(scheduler, "_LONGEST_BACKLOG_WAIT_SECONDS", 3600)
    queue(user, 5)
    worker = Worker()
    worker.end(worker.start_next())
    worker.end(worker.start_next())
    queue(other_user, 2)

    assert worker.start_all(idle=False) == ["other", "other"]
    assert worker.start_all(idle=True) == ["user"] * 3

    queue(user, 2)
    assert worker.start_all(idle=False) == ["user", "user"]


def test_no_run_is_added_for_an_owner_whose_runs_are_waiting_for_the_database(user, other_user):
    queue(user, 1)
    queue(other_user, 1)
    worker, release = Worker(), threading.Event()
    jobs = [database.threads().submit(user.pk, release.wait) for _ in range(30)]
    try:
        assert worker.start_all() == ["other"]
    finally:
        release.set()
    wait(jobs)
    assert worker.start_all() == ["user"]


def test_the_last_places_are_for_people_with_nothing_at_work(user, other_user, admin, monkeypatch):
    monkeypatch.setattr(scheduler, "CAPACITY", 3)
    monkeypatch.setattr(scheduler, "RESERVED", 1)
    worker = Worker()
    for owner, started in ((user, 2), (other_user, 1), (admin, 0)):
        queue(owner, 3)
        assert worker.start_all() == [owner.username] * started


def test_runs_that_keep_dying_together_are_kept_apart(user):
    queue(user, 2, "suspect", recoveries=3)
    queue(user, 1, "newcomer")
    assert Worker("one").start_all() == ["suspect", "newcomer"]
    assert Worker("another").start_all() == ["suspect"]


def test_a_run_starts_even_if_no_worker_is_woken(api, provider, worker, monkeypatch):
    monkeypatch.setattr(lifecycle, "wake_a_worker", lambda: None)
    assert api.ask(api.make_team(provider, "sequential", "Ana"))["status"] == "completed"


def test_a_run_that_cannot_be_read_holds_up_none_behind_it(api, provider, worker):
    team = api.make_team(provider, "sequential", "Ana")
    unreadable = api.create("/conversations", team_id=team["id"])["id"]
    Conversation.objects.update(prelude=[{"kind": "unreadable"}])
    api.send({"conversation_id": unreadable})
    assert api.ask(team)["status"] == "completed"


def test_sending_and_claiming_do_no_more_work_when_queues_are_long(api, provider, user):
    if connection.vendor != "sqlite":
        pytest.skip("It counts SQLite's instructions.")
    team, worker = api.make_team(provider, "sequential", "Ana"), Worker()
    User.objects.filter(pk=user.pk).update(max_simultaneous_runs=0)

    def instructions(queued):
        queue(user, queued)
        queue(api.user, queued, lane="comparison:1", lane_width=0)
        counted = []
        connection.connection.set_progress_handler(lambda: counted.append(1), 1)
        try:
            sent, run = api.send(team), worker.start_next()
        finally:
            connection.connection.set_progress_handler(None, 1)
        assert run.pk == sent["id"]
        worker.end(run)
        assert worker.start_next() is None
        return len(counted)

    assert instructions(2) * 1.2 > instructions(500)
