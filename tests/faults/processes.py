"""Finding out which process has a run."""

from orchestration.models import Run, Worker
from tests.support.services import wait_until


def _mark(process):
    return f":{process.popen.pid}:"


def runs_held_by(site, worker):
    """The epoch of each, by id."""
    with site.database():
        return dict(Run.objects.filter(status="running", worker__contains=_mark(worker)).values_list("pk", "epoch"))


def holder_of(site, run_id):
    def holder():
        living = (worker for worker in site.workers if worker.popen.poll() is None)
        return next((worker for worker in living if run_id in runs_held_by(site, worker)), None)

    return wait_until(holder, "a worker to hold the run")


def start_stopped_workers(site):
    for worker in site.workers:
        if worker.popen.poll() is not None:
            worker.start()


def wait_for_workers(site):
    start_stopped_workers(site)
    with site.database():
        for worker in site.workers:
            wait_until(Worker.objects.filter(name__contains=_mark(worker)).exists, "a worker to start", 120)
