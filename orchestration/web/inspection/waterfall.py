"""A run's calls as rows with bars. Everything is formatted here, since a template would be slow at 500 rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orchestration.models import ModelCall
from orchestration.queries.timeline import COORDINATOR, most_at_once
from orchestration.templatetags.inspection import brief_time
from orchestration.templatetags.ui import dollars, member_colour

# A longer pause, such as a wait for an approval, is cut from the axis, or the calls would shrink to nothing.
LONGEST_GAP_SECONDS = 10
THINNEST_BAR_PERCENT = 0.4
PURPOSES = {
    "turn": "Turn",
    "select": "Chooses a speaker",
    "branch": "Chooses a branch",
    "opening": "Facts and plan",
    "facts": "Facts",
    "plan": "Plan",
    "ledger": "Progress ledger",
    "answer": "Final answer",
}


@dataclass(frozen=True)
class Row:
    id: str
    who: str
    colour: str
    purpose: str
    flag: str
    failed: bool
    gap: str
    """How long a pause was cut out before it."""
    left: str
    width: str
    silent_width: str
    """The part before the first token."""
    figures: tuple[str, ...]


@dataclass(frozen=True)
class Waterfall:
    rows: list[Row]
    length: str
    most_at_once: int


def who_called(call: ModelCall) -> str:
    return COORDINATOR if call.purpose == "select" else call.caller


def purpose_of(call: ModelCall) -> str:
    return PURPOSES.get(call.purpose, "Call")


def waterfall(calls: Sequence[ModelCall], positions: Mapping[str, int], began: float) -> Waterfall:
    """`calls` are in the order they started, and `began` is when the run's first one did."""
    places = _places(calls)
    spans = [(start, start + call.duration) for call, (start, _) in zip(calls, places, strict=True)]
    length = max((end for _, end in spans), default=0)
    scale = (100 - THINNEST_BAR_PERCENT) / (length or 1)
    rows = [
        Row(
            id=str(call.pk),
            who=who_called(call),
            colour="" if call.acting_as == "coordinator" else member_colour(positions.get(call.caller)),
            purpose=purpose_of(call),
            flag=_flag(call),
            failed=call.failed,
            gap=brief_time(gap) if gap else "",
            left=f"{start * scale:.2f}",
            width=f"{max(call.duration * scale, THINNEST_BAR_PERCENT):.2f}",
            silent_width=f"{(call.first_token_after or 0) * scale:.2f}",
            figures=(brief_time(call.started_at.timestamp() - began), *_figures(call)),
        )
        for call, (start, gap) in zip(calls, places, strict=True)
    ]
    return Waterfall(rows, brief_time(length), most_at_once(spans))


def _places(calls: Sequence[ModelCall]) -> list[tuple[float, float]]:
    """Each call's start on the axis, and the pause cut out before it."""
    places = []
    origin = busy_until = calls[0].started_at.timestamp() if calls else 0
    for call in calls:
        start = call.started_at.timestamp()
        gap = start - busy_until if start - busy_until > LONGEST_GAP_SECONDS else 0
        origin += gap
        places.append((start - origin, gap))
        busy_until = max(busy_until, start + call.duration)
    return places


def _flag(call: ModelCall) -> str:
    retry = f"Retry {call.attempt - 1}" if call.attempt > 1 else ""
    if call.failed:
        return f"{retry} failed" if retry else "Failed"
    return retry


def _figures(call: ModelCall) -> tuple[str, ...]:
    counts = (call.input_tokens, call.cached_tokens, call.output_tokens)
    return (
        brief_time(call.first_token_after),
        brief_time(call.duration),
        *("unknown" if call.unmetered_calls else f"{count:,}" for count in counts),
        dollars(None if call.unpriced_calls else call.cost),
    )
