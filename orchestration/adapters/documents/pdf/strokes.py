"""A PDF knows no struck-out text and no fractions. It only draws a line through a figure, or between two."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

type Matrix = list[float]

_THICKEST = 2
# A PDF says where a piece starts but not where it ends. In ems, letters are between these widths on average.
_NARROW, _WIDE = 0.4, 0.8


@dataclass(frozen=True)
class Piece:
    text: str
    size: float
    height: float
    """Of its baseline, measured across the direction of writing."""
    left: float | None
    """None unless it is upright."""
    in_margin: bool

    def width(self, ems_a_letter: float) -> float:
        return ems_a_letter * self.size * len(self.text.strip())


class Stroke(NamedTuple):
    left: float
    right: float
    height: float


class Strokes:
    """The level lines of a page."""

    def __init__(self) -> None:
        self._by_height: dict[int, list[Stroke]] = defaultdict(list)
        self._path: list[Stroke] = []
        self._pen = (0.0, 0.0)

    def follow(self, operator: bytes, operands: list[Any], placing: Matrix) -> None:
        match operator, operands:
            case b"m", [x, y]:
                self._pen = _placed(x, y, placing)
            case b"l", [x, y]:
                start, self._pen = self._pen, _placed(x, y, placing)
                self._add(start, self._pen)
            case b"re", [x, y, width, height]:
                self._add(_placed(x, y, placing), _placed(x + width, y + height, placing))

    def end_path(self, *, painted: bool) -> None:
        for stroke in self._path if painted else ():
            self._by_height[math.floor(stroke.height)].append(stroke)
        self._path = []

    def _add(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        if abs(start[1] - end[1]) < _THICKEST < abs(start[0] - end[0]):
            self._path.append(Stroke(min(start[0], end[0]), max(start[0], end[0]), (start[1] + end[1]) / 2))

    def _between(self, low: float, high: float) -> list[Stroke]:
        heights = range(math.floor(low), math.floor(min(high, low + 100)) + 1)
        return [each for height in heights for each in self._by_height.get(height, ()) if low < each.height < high]

    def struck(self, pieces: list[Piece]) -> tuple[set[int], set[int]]:
        """The numbers of those that are struck out whole, and in part. A chart's grid starts at no piece."""
        whole: set[int] = set()
        partly: set[int] = set()
        started: set[Stroke] = set()
        for number, piece in enumerate(pieces):
            if piece.left is None:
                continue
            slack, end = 0.3 * piece.size, piece.left + piece.width(_NARROW)
            for stroke in self._between(piece.height + 0.18 * piece.size, piece.height + 0.45 * piece.size):
                if abs(stroke.left - piece.left) < slack:
                    started.add(stroke)
                if stroke in started and stroke.left - slack < piece.left < stroke.right - slack:
                    (whole if stroke.right + slack > end else partly).add(number)
                elif piece.left < stroke.left < end - slack:
                    partly.add(number)
        return whole, partly - whole

    def is_fraction(self, upper: Piece, lower: Piece, neighbours: list[Piece]) -> bool:
        """Unlike the rule above a total, its bar is no longer than its figures and stands within a line of text."""
        if upper.left is None or lower.left is None or not 0 < upper.height - lower.height < 2 * upper.size:
            return False
        left, size = min(upper.left, lower.left), upper.size
        return any(
            bar.left - 0.1 * size < left < bar.left + 0.4 * size
            and max(upper.left, lower.left) < bar.right < left + max(upper.width(_WIDE), lower.width(_WIDE)) + size / 2
            and any(_is_beside(bar, each) for each in neighbours)
            for bar in self._between(lower.height + 0.5 * size, upper.height)
        )


def _is_beside(bar: Stroke, piece: Piece) -> bool:
    if piece.left is None or not 0.15 < (bar.height - piece.height) / (piece.size or 1) < 0.45:
        return False
    return bar.left - piece.width(_WIDE) - piece.size < piece.left < bar.right + piece.size


def _placed(x: float, y: float, placing: Matrix) -> tuple[float, float]:
    return x * placing[0] + y * placing[2] + placing[4], x * placing[1] + y * placing[3] + placing[5]
