"""The share of votes won, against cost and against time."""

from collections.abc import Callable
from dataclasses import dataclass

from django.utils.text import Truncator

from orchestration.comparisons.scoreboard import ENOUGH_VOTES, Standing
from orchestration.web.formats import brief_time, dollars

# The drawing's own units. The template's axes are drawn to match.
LEFT, RIGHT, TOP, BOTTOM = 44, 424, 16, 236
LINE_HEIGHT, CHARACTER_WIDTH, LABEL_GAP = 14, 6.2, 9
MOST_POINTS = 12


@dataclass(frozen=True)
class Label:
    text: str
    x: int
    y: int
    anchor: str

    @property
    def span(self) -> tuple[float, float]:
        width = len(self.text) * CHARACTER_WIDTH
        return (self.x, self.x + width) if self.anchor == "start" else (self.x - width, self.x)

    def covers(self, other: Label) -> bool:
        return abs(self.y - other.y) < LINE_HEIGHT and self.span[0] < other.span[1] and other.span[0] < self.span[1]


@dataclass(frozen=True)
class Point:
    position: int
    x: int
    y: int
    low: int
    high: int
    firm: bool
    label: Label


@dataclass(frozen=True)
class Plot:
    measure: str
    points: list[Point]
    ticks: list[tuple[int, str]]
    unknown: list[str]
    """Entries that have votes but no known place on this axis."""


def plots(ranked: list[Standing]) -> list[Plot]:
    voted = [(position, standing) for position, standing in enumerate(ranked[:MOST_POINTS]) if standing.votes]
    if not voted:
        return []
    return [
        _plot("mean cost", voted, lambda standing: standing.mean_cost, dollars),
        _plot("median time", voted, lambda standing: standing.median_seconds, brief_time),
    ]


def _plot(
    measure: str,
    voted: list[tuple[int, Standing]],
    value_of: Callable[[Standing], float | None],
    written: Callable[[float], str],
) -> Plot:
    known = [(position, each, value) for position, each in voted if (value := value_of(each)) is not None]
    top = max((value for *_, value in known), default=0)
    points: list[Point] = []
    for position, standing, value in known:
        x, y = _across(value / top if top else 0), _up(standing.win_rate or 0)
        text = f"{Truncator(standing.label).chars(20)} · {standing.runs} run{'s' * (standing.runs != 1)}"
        low, high = map(_up, standing.interval)
        points.append(Point(position, x, y, low, high, standing.votes >= ENOUGH_VOTES, _label(text, x, y, points)))
    ticks = [(_across(part), written(top * part)) for part in ((0, 0.5, 1) if top else (0,))]
    return Plot(measure, points, ticks, [each.name for _, each in voted if value_of(each) is None])


def _across(part: float) -> int:
    return round(LEFT + LABEL_GAP + part * (RIGHT - LEFT - 4 * LABEL_GAP))


def _up(share: float) -> int:
    return round(BOTTOM - share * (BOTTOM - TOP))


def _label(text: str, x: int, y: int, placed: list[Point]) -> Label:
    """On the nearest free line. None sits on the bottom one, where all the entries without a win are."""
    beside, anchor = (x + LABEL_GAP, "start") if x < (LEFT + RIGHT) / 2 else (x - LABEL_GAP, "end")
    lines = (y + step * LINE_HEIGHT for step in sorted(range(-MOST_POINTS, MOST_POINTS + 1), key=abs))
    options = [Label(text, beside, line, anchor) for line in lines if TOP <= line <= BOTTOM - LINE_HEIGHT]
    return next((label for label in options if not any(label.covers(each.label) for each in placed)), options[0])
