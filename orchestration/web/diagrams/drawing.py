"""Boxes and the arrows between them, on a canvas of one width that grows downwards."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

WIDTH = 340
MIDDLE = WIDTH // 2
MARGIN = 8
GAP = 30
ROW_HEIGHT = 46
TILE_WIDTH = 100
TILE_HEIGHT = 82
HEAD_LENGTH = 7
HEAD_SPREAD = 4
CLEARANCE = 2
LARGEST_NAME = 14
SMALLEST_NAME = 10
# What stands beside a name takes this much of a box's width in diagrams.css.
PADDING = {"row": 12, "tile": 8, "end": 12}
AVATAR_WIDTH = 33


class Point(NamedTuple):
    x: float
    y: float

    def __str__(self) -> str:
        return f"{self.x:.0f} {self.y:.0f}"

    def towards(self, other: Point, distance: float) -> Point:
        share = distance / (math.dist(self, other) or 1)
        return Point(self.x + (other.x - self.x) * share, self.y + (other.y - self.y) * share)


@dataclass
class Box:
    name: str
    caption: str = ""
    member: str = ""
    node: str = ""
    position: int | None = None
    """Chooses its colour."""
    icon: str = ""
    idle: bool = False
    """It never gets a turn."""
    shape: Literal["row", "tile", "end"] = "row"
    x: int = 0
    y: int = 0
    width: int = 0
    height: int = 0

    def place(self, middle: float, top: float, width: float, height: int = ROW_HEIGHT) -> Box:
        self.x, self.y, self.width, self.height = round(middle - width / 2), round(top), round(width), height
        return self

    def tile(self, middle: float, top: float, width: float = TILE_WIDTH) -> Box:
        """With the name under the avatar, so that three fit side by side."""
        self.shape = "tile"
        return self.place(middle, top, width, TILE_HEIGHT)

    @property
    def has_avatar(self) -> bool:
        """In a row it gives way to a long word that would otherwise break."""
        if self.shape != "row":
            return self.shape == "tile"
        return bool(self._fitting_size(AVATAR_WIDTH)) or not self._fitting_size(0)

    @property
    def name_size(self) -> float:
        return self._fitting_size(AVATAR_WIDTH if self.shape == "row" and self.has_avatar else 0) or LARGEST_NAME

    def _fitting_size(self, taken: int) -> float | None:
        """The largest font size that keeps each word of the name whole, unless that is too small to read."""
        longest = max(map(_ems, self.name.split()), default=1)
        size = math.floor(10 * (self.width - PADDING[self.shape] - taken) / longest) / 10
        return min(size, LARGEST_NAME) if size >= SMALLEST_NAME else None

    @property
    def centre(self) -> Point:
        return Point(self.x + self.width / 2, self.y + self.height / 2)

    @property
    def top(self) -> Point:
        return Point(self.centre.x, self.y)

    @property
    def bottom(self) -> Point:
        return Point(self.centre.x, self.y + self.height)

    @property
    def left(self) -> Point:
        return Point(self.x, self.centre.y)

    @property
    def right(self) -> Point:
        return Point(self.x + self.width, self.centre.y)

    def edge_facing(self, other: Box) -> Point:
        across, down = other.centre.x - self.centre.x, other.centre.y - self.centre.y
        share = 1 / max(2 * abs(across) / self.width, 2 * abs(down) / self.height)
        return Point(self.centre.x + across * share, self.centre.y + down * share)


def _ems(word: str) -> float:
    """Its width in the widest of the usual system fonts, in bold."""
    return sum(_LETTER_EMS.get(letter, 0.84 if letter.isupper() else 0.72) for letter in word)


_LETTER_EMS = {
    letter: ems
    for letters, ems in {"ijlIJ": 0.38, "frt": 0.5, "csz": 0.6, "aekovxy": 0.69, "wM": 1.0, "mW": 1.1}.items()
    for letter in letters
}


def end(name: str, top: float, middle: float = MIDDLE) -> Box:
    """Where the work comes from, or where it goes."""
    return Box(name, shape="end").place(middle, top, 68, 26)


class Label(NamedTuple):
    text: str
    x: int
    y: int
    width: int


@dataclass
class Drawing:
    description: str = ""
    note: str = ""
    boxes: list[Box] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    solid: list[str] = field(default_factory=list)
    dashed: list[str] = field(default_factory=list)
    heads: list[str] = field(default_factory=list)
    overhang: int = 0
    """Room for a line that passes under the lowest box."""

    width = WIDTH

    @property
    def height(self) -> int:
        return max(box.y + box.height for box in self.boxes) + self.overhang + MARGIN

    def add(self, box: Box) -> Box:
        self.boxes.append(box)
        return box

    def line(self, *points: Point, radius: float = 12, heads: int = 1, dashed: bool = False) -> None:
        """Straight between the points, with rounded corners. A second head goes at the start."""
        start = self._head(points[0], points[1]) if heads == 2 else points[0]
        finish = self._head(points[-1], points[-2]) if heads else points[-1]
        route = [start, *points[1:-1], finish]
        corners = (_corner(*route[index - 1 : index + 2], radius=radius) for index in range(1, len(route) - 1))
        (self.dashed if dashed else self.solid).append(f"M{start}{''.join(corners)}L{finish}")

    def curve(self, start: Point, finish: Point, heads: int = 1, dashed: bool = False) -> None:
        """Leaves and arrives heading straight down."""
        if heads == 2:
            start = self._head(start, Point(start.x, finish.y))
        if heads:
            finish = self._head(finish, Point(finish.x, start.y))
        halfway = (start.y + finish.y) / 2
        path = f"M{start}C{Point(start.x, halfway)} {Point(finish.x, halfway)} {finish}"
        (self.dashed if dashed else self.solid).append(path)

    def join(self, source: Box, target: Box, heads: int = 1) -> None:
        self.line(source.edge_facing(target), target.edge_facing(source), heads=heads)

    def _head(self, target: Point, origin: Point) -> Point:
        """Draws an arrowhead, and returns where its line should stop.

        Heads are plain shapes since SVG markers need ids, which clash when a page has several diagrams.
        """
        tip, base = target.towards(origin, CLEARANCE), target.towards(origin, CLEARANCE + HEAD_LENGTH)
        x, y = (tip.y - base.y) * HEAD_SPREAD / HEAD_LENGTH, (base.x - tip.x) * HEAD_SPREAD / HEAD_LENGTH
        corners = (tip, Point(base.x + x, base.y + y), Point(base.x - x, base.y - y))
        self.heads.append("M" + "L".join(f"{corner.x:.1f} {corner.y:.1f}" for corner in corners) + "Z")
        return base


def _corner(*points: Point, radius: float) -> str:
    before, corner, after = points
    reach = min(radius, math.dist(before, corner), math.dist(corner, after))
    return f"L{corner.towards(before, reach)}Q{corner} {corner.towards(after, reach)}"
