"""What a run came to, and all that it fell short of. Every interface reports this and judges nothing itself."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from .values import Value

Status = Literal["queued", "running", "waiting", "completed", "stopped", "failed"]
StopReason = Literal["finished", "round_limit", "reset_limit", "handoff_limit", "budget", "partial", "user", "error"]
ShortfallKind = Literal[
    "unanswered", "limit", "rejected", "no_match", "member_failed", "cut_off", "tool", "attachment", "context"
]

_SUFFIX = "/shortfall"


class Shortfall(Value):
    kind: ShortfallKind
    text: str
    """For the user: what is missing and, where there is one, the remedy."""


def is_ok(status: str, shortfalls: Sequence[object]) -> bool | None:
    """None until the run ends."""
    if status in ("queued", "running", "waiting"):
        return None
    return status == "completed" and not shortfalls


def shortfall_key(step_key: str) -> str:
    return f"{step_key}{_SUFFIX}"


def recorded_shortfalls(steps: Mapping[str, Any]) -> tuple[Shortfall, ...]:
    return tuple(Shortfall(**steps[key]) for key in sorted(steps) if key.endswith(_SUFFIX))
