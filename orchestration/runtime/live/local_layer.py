"""The channel layer when everything is in one process.

Channels' own in-memory layer slows down with every channel, and is not woken from another thread.
"""

import asyncio
import uuid
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

Message = dict[str, Any]

_BACKLOG = 1000


@dataclass
class _Channel:
    loop: asyncio.AbstractEventLoop
    queue: asyncio.Queue[Message] = field(default_factory=lambda: asyncio.Queue(_BACKLOG))
    groups: set[str] = field(default_factory=set)

    def put(self, message: Message) -> None:
        with suppress(asyncio.QueueFull):
            self.queue.put_nowait(message)


class LocalChannelLayer:
    extensions = ("groups",)

    def __init__(self) -> None:
        self._channels: dict[str, _Channel] = {}
        self._groups: defaultdict[str, set[str]] = defaultdict(set)

    async def new_channel(self, prefix: str = "local") -> str:
        name = f"{prefix}.{uuid.uuid4().hex}"
        self._channels[name] = _Channel(asyncio.get_running_loop())
        return name

    async def send(self, channel: str, message: Message) -> None:
        if (target := self._channels.get(channel)) is None:
            return
        if target.loop is asyncio.get_running_loop():
            target.put(message)
        elif not target.loop.is_closed():
            target.loop.call_soon_threadsafe(target.put, message)

    async def receive(self, channel: str) -> Message:
        """As with the Redis layer, cancelling this closes the channel."""
        try:
            return await self._channels[channel].queue.get()
        except asyncio.CancelledError:
            for group in self._channels.pop(channel).groups:
                await self.group_discard(group, channel)
            raise

    async def group_add(self, group: str, channel: str) -> None:
        self._channels[channel].groups.add(group)
        self._groups[group].add(channel)

    async def group_discard(self, group: str, channel: str) -> None:
        self._groups[group].discard(channel)
        if not self._groups[group]:
            del self._groups[group]

    async def group_send(self, group: str, message: Message) -> None:
        for channel in tuple(self._groups.get(group, ())):
            await self.send(channel, message)
