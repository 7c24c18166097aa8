"""Starting and stopping a Celery worker, in a process of its own or inside another."""

import logging
import os
import threading
import warnings
from typing import Any

from celery import signals

from orchestration import tasks as tasks
from orchestration.runtime import loop
from orchestration.runtime.celery_app import app
from orchestration.runtime.worker.supervisor import SHUTDOWN_SECONDS, supervisor

logger = logging.getLogger(__name__)

_ALONE = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}


@signals.setup_logging.connect
def _keep_our_logging(**_: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


def start_embedded_worker() -> None:
    """Its thread ends with the process. Await `supervisor.shut_down()` first, to hand its runs back."""
    loop.submit(supervisor.start())
    worker = app.WorkController(hostname=supervisor.name, **_ALONE)
    threading.Thread(target=worker.start, name="celery", daemon=True).start()


def set_deadline(**_: Any) -> None:
    """A thread that waits on a provider or a download cannot be interrupted, and Python would wait for it."""

    def leave() -> None:
        logger.warning("Teamsite stopped without waiting for a slow request or task.")
        os._exit(0)

    deadline = threading.Timer(SHUTDOWN_SECONDS + 1, leave)
    deadline.daemon = True
    deadline.start()


def run_worker() -> None:
    """Until SIGTERM or Ctrl-C, which hand its runs back to the queue."""
    # Celery gives this advice whenever Redis goes away, although the setting that it asks for is made.
    warnings.filterwarnings("ignore", r"\s*In Celery 5.1 we introduced")
    signals.worker_shutting_down.connect(lambda **_: loop.submit(supervisor.shut_down()), weak=False)
    signals.worker_shutting_down.connect(set_deadline)
    loop.submit(supervisor.start())
    app.Worker(hostname=supervisor.name, quiet=True, redirect_stdouts=False, **_ALONE).start()
    loop.run(supervisor.shut_down())
