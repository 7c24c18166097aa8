"""Background work. A task may call actions; lower layers send it by its name in `runtime.queue`."""

from .runtime import loop, outbox
from .runtime.queue import SEND_NOTIFICATIONS, START_RUNS, app
from .runtime.supervisor import supervisor


@app.task(name=START_RUNS)
def start_runs() -> None:
    loop.shared().call_soon_threadsafe(supervisor.wake)


@app.task(name=SEND_NOTIFICATIONS)
def send_notifications() -> None:
    loop.run(outbox.send_due())
