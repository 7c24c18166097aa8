"""Celery's in-memory broker, woken by each message. As it comes it polls, which delays every run or burns idle CPU."""

from typing import Any

from kombu.transport import memory

_LONGEST_WAIT_SECONDS = 1


class Channel(memory.Channel):
    def _get(self, queue: str, timeout: float | None = None) -> Any:
        return self._queue_for(queue).get(timeout=_LONGEST_WAIT_SECONDS)


class Transport(memory.Transport):
    Channel = Channel
    polling_interval = 0.001
