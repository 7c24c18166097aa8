"""Pushes. They are best effort: the database is the truth, and whoever listens also checks it now and then."""

import asyncio
import contextvars
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from channels.layers import get_channel_layer
from django.db import transaction

from .. import loop

logger = logging.getLogger(__name__)

Message = dict[str, Any]

WORKERS = "workers"
_PATIENCE_SECONDS = 2

_outbox: deque[tuple[str, Message]] = deque(maxlen=10_000)
_sender: asyncio.Task[None] | None = None


def conversation_group(conversation_id: int) -> str:
    return f"conversation.{conversation_id}"


def user_group(user_id: int) -> str:
    return f"user.{user_id}"


def push(group: str, message: Message) -> None:
    """From any thread, without waiting. A process's pushes keep their order."""
    _outbox.append((group, message))
    if _sender is None:
        loop.shared().call_soon_threadsafe(_start_sending, context=contextvars.Context())


def push_on_commit(group: str, message: Message) -> None:
    transaction.on_commit(partial(push, group, message))


def tell_user(user_id: int, message: Message) -> None:
    push_on_commit(user_group(user_id), message)


def _start_sending() -> None:
    global _sender
    if _sender is None and _outbox:
        _sender = asyncio.create_task(_send_all())


async def _send_all() -> None:
    global _sender
    layer = get_channel_layer()
    try:
        while _outbox:
            await layer.group_send(*_outbox.popleft())
    except Exception as error:
        logger.warning("Pushes were dropped (%s). Open pages will catch up from the database.", type(error).__name__)
        _outbox.clear()
    finally:
        _sender = None
        # Another thread may have pushed just as this one was ending.
        _start_sending()


@asynccontextmanager
async def listening(group: str, on_push: Callable[[Message], None]) -> AsyncIterator[None]:
    """Call `on_push` with each push to a group. While the layer is unreachable there are none, and it keeps trying."""
    subscribed = asyncio.Event()

    async def listen() -> None:
        layer = get_channel_layer()
        while True:
            channel = None
            try:
                channel = await layer.new_channel()
                await layer.group_add(group, channel)
                subscribed.set()
                while True:
                    on_push(await layer.receive(channel))
            except Exception as error:
                logger.warning("Cannot listen for pushes (%s). Trying again.", type(error).__name__)
                subscribed.set()
                await asyncio.sleep(_PATIENCE_SECONDS)
            finally:
                if channel:
                    with suppress(Exception):
                        await layer.group_discard(group, channel)

    listener = asyncio.create_task(listen())
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await subscribed.wait()
        yield
    finally:
        listener.cancel()
