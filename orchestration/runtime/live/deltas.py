"""Text in the making: gathered for a moment, pushed with offsets, and kept until its turn ends."""

import asyncio
from dataclasses import dataclass, field

from orchestration.engine import events
from orchestration.engine.ports import DraftField

from .push import conversation_group, push

_SHORTEST_GATHER, _LONGEST_GATHER = 0.05, 0.25
# A push costs about the same whatever it holds, so a crowded process sends fewer, and no run has to wait for it.
# Without this, 80 chats streaming 40 words a second took 20% more CPU.
_PUSHES_A_SECOND = 200

BOUNDARIES = (
    events.TurnStarted,
    events.TurnCompleted,
    events.TurnFailed,
    events.PlanningStarted,
    events.PlanCreated,
    events.Replanned,
)
"""The events after which earlier drafts with the same key no longer count."""


@dataclass
class _Draft:
    pieces: list[str] = field(default_factory=list)
    pieces_sent: int = 0
    length_sent: int = 0


class Drafts:
    _gathering = 0

    def __init__(self, conversation_id: int, run_id: int) -> None:
        self.seq = 0
        """The last event committed, so that a viewer can tell whether a delta is early or late."""
        self._group = conversation_group(conversation_id)
        self._run_id = run_id
        self._open: dict[tuple[str, DraftField], _Draft] = {}
        self._changed: dict[tuple[str, DraftField], _Draft] = {}
        self._timer: asyncio.TimerHandle | None = None

    def write(self, key: str, field: DraftField, offset: int, text: str) -> None:
        name = (key, field)
        if offset == 0:
            self._open[name] = _Draft()
        self._changed[name] = self._open[name]
        self._open[name].pieces.append(text)
        if offset == 0:
            self.send()
        elif self._timer is None:
            Drafts._gathering += 1
            seconds = min(max(_SHORTEST_GATHER, Drafts._gathering / _PUSHES_A_SECOND), _LONGEST_GATHER)
            self._timer = asyncio.get_running_loop().call_later(seconds, self.send)

    def send(self) -> None:
        if self._timer:
            Drafts._gathering -= 1
            self._timer.cancel()
            self._timer = None
        deltas = []
        for name, draft in self._changed.items():
            text = "".join(draft.pieces[draft.pieces_sent :])
            deltas.append((*name, draft.length_sent, text))
            draft.pieces_sent, draft.length_sent = len(draft.pieces), draft.length_sent + len(text)
        self._changed.clear()
        self._push(deltas, again=False)

    def send_again(self) -> None:
        """For a viewer who came late or missed something."""
        self.send()
        self._push([(*name, 0, "".join(draft.pieces)) for name, draft in self._open.items()], again=True)

    def close(self, key: str) -> None:
        self.send()
        self._open = {name: draft for name, draft in self._open.items() if name[0] != key}

    def _push(self, deltas: list[tuple[str, DraftField, int, str]], *, again: bool) -> None:
        if deltas:
            push(
                self._group, {"type": "deltas", "run": self._run_id, "seq": self.seq, "deltas": deltas, "again": again}
            )
