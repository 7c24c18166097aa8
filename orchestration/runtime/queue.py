"""The Celery app. The queue only says "look at this run": a lost or doubled message does no harm."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from celery import Celery
from django.conf import settings
from django.db import transaction

logger = logging.getLogger(__name__)

EXECUTE_RUN = "teamsite.execute_run"
# Each run at work holds a thread, which only waits for the event loop.
THREADS = 512

app = Celery("teamsite", fixups=[])
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_transport=None if settings.REDIS_URL else "orchestration.runtime.local_broker:Transport",
    broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 10, "max_retries": 0},
    broker_connection_max_retries=None,
    task_default_queue="teamsite",
    task_ignore_result=True,
    task_publish_retry=False,
    worker_pool="threads",
    worker_concurrency=THREADS,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
)


# A broker that hangs must hold up no request, commit or heartbeat.
_courier = ThreadPoolExecutor(1, thread_name_prefix="dispatch")
_unsent: set[int] = set()


def dispatch(run_id: int) -> None:
    transaction.on_commit(partial(_hand_to_courier, run_id))


def _hand_to_courier(run_id: int) -> None:
    _unsent.add(run_id)
    # It takes no more once the process is exiting.
    with suppress(RuntimeError):
        _courier.submit(_send, run_id)


def _send(run_id: int) -> None:
    if run_id not in _unsent:
        return
    _unsent.discard(run_id)
    try:
        app.send_task(EXECUTE_RUN, [run_id], ignore_result=True)
    except Exception as error:
        logger.warning("Run %s could not be queued (%s). It will be sent again.", run_id, type(error).__name__)
        # The others would only fail as slowly, and are sent again too.
        _unsent.clear()
