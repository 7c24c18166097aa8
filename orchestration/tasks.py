"""Background work. A task may call any feature; lower layers send it by its name in `runtime.celery_app`."""

from orchestration.notifications import outbox
from orchestration.runtime import loop
from orchestration.runtime.worker.supervisor import supervisor

from .runtime.celery_app import SEND_NOTIFICATIONS, START_RUNS, app


@app.task(name=START_RUNS)
def start_runs() -> None:
    loop.shared().call_soon_threadsafe(supervisor.wake)


@app.task(name=SEND_NOTIFICATIONS)
def send_notifications() -> None:
    loop.run(outbox.send_due())


# For deliveries that are tried again, and those whose task was lost.
supervisor.other_duties.append(outbox.send_due)
