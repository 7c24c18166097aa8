"""The one way to report: a figure, and a Markdown table of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .measuring import MB

Unit = Literal["s", "ms", "MB", "kB", "×", ""]
_SCALES = {"ms": 1000, "MB": 1 / MB, "kB": 1 / 1000}


@dataclass
class Figure:
    """Less is better, but for `at_least`. Values are in seconds, bytes or counts; `unit` is how they are shown."""

    name: str
    unit: Unit
    ours: float
    beside: float | None = None
    """The peer's figure, unless the suite's headings say otherwise."""
    at_most: float | None = None
    times_less: float | None = None
    """A target that is set by the peer's figure."""
    at_least: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.beside / self.ours if self.beside is not None and self.ours > 0 else None

    @property
    def verdict(self) -> str:
        if self.at_least is not None:
            return "met" if self.ours >= self.at_least else "missed"
        if self.at_most is not None:
            return "met" if self.ours <= self.at_most else "missed"
        if self.times_less is not None and self.ratio is not None:
            return "met" if self.ratio >= self.times_less else "missed"
        return ""

    def _target(self) -> str:
        if self.at_least is not None:
            return f"at least {self._shown(self.at_least)}"
        if self.times_less is None:
            return self._shown(self.at_most)
        return "less than the peer" if self.times_less == 1 else f"{self.times_less:g}× less"

    def _shown(self, value: float | None) -> str:
        if value is None:
            return ""
        value *= _SCALES.get(self.unit, 1)
        number = f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 3):.3g}"
        return f"{number}×" if self.unit == "×" else f"{number} {self.unit}".strip()

    def cells(self) -> list[str]:
        ratio = "" if self.ratio is None else f"{self.ratio:.2f}×"
        return [self.name, self._target(), self._shown(self.ours), self._shown(self.beside), ratio, self.verdict]


def table(figures: Sequence[Figure], headings: Sequence[str]) -> str:
    return markdown([["Measure", "Target", *headings, "Verdict"], *(figure.cells() for figure in figures)])


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=False))} |" for row in rows)
