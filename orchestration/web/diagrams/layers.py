"""A graph without cycles, set out in rows from top to bottom."""

from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from statistics import fmean
from typing import NamedTuple

from .drawing import MARGIN, MIDDLE, WIDTH, Box, Drawing, Label, Point
from .lanes import lane_offsets

MOST_ABREAST = 3
WIDEST_BOX = 230
GUTTER_ROOM = 18
LABEL_ROOM = 30
BEND = 10


class Edge(NamedTuple):
    source: str
    target: str
    label: str = ""
    dashed: bool = False


class Trunk(NamedTuple):
    """The line down the side that long edges share when they leave, or reach, the same box."""

    box: str
    leaving: bool
    dashed: bool


class Stub(NamedTuple):
    """Between a box and a trunk. Trunks that share a lane share their stubs."""

    route: tuple[Point, ...]
    heads: int
    dashed: bool


class Layers:
    def __init__(self, boxes: dict[str, Box], edges: list[Edge]) -> None:
        self.boxes, self.edges = boxes, edges
        self.across: dict[str, float] = {}
        """Where each box is in its row, from 0 to 1."""
        self.rows = self._rows()
        self.row_of = {key: index for index, row in enumerate(self.rows) for key in row}
        self.trunks = self._trunks()

    def draw(self, drawing: Drawing) -> None:
        lanes = self._lanes()
        self._place(inset=max((min(x, WIDTH - x) + 10 for x in lanes.values()), default=MARGIN))
        drawing.boxes += self.boxes.values()
        arrivals = self._arrivals(drawing)
        for edge in self.edges:
            if not self._is_long(edge):
                self._arrive(drawing, self.boxes[edge.source].bottom, edge, arrivals[edge])
        stubs: dict[Stub, None] = {}
        for trunk, edges in self.trunks.items():
            stubs |= dict.fromkeys(self._draw_trunk(drawing, lanes[trunk], edges, arrivals))
        for stub in stubs:
            drawing.line(*stub.route, radius=BEND, heads=stub.heads, dashed=stub.dashed)

    def _rows(self) -> list[list[str]]:
        sources: dict[str, list[str]] = {key: [] for key in self.boxes}
        for edge in self.edges:
            sources[edge.target].append(edge.source)
        depths: dict[str, int] = {}
        for key in TopologicalSorter(sources).static_order():
            depths[key] = max((depths[source] + 1 for source in sources[key]), default=0)
        layers = defaultdict(list)
        for key in self.boxes:
            layers[depths[key]].append(key)
        rows: list[list[str]] = []
        for _, layer in sorted(layers.items()):
            # Each goes under the boxes that it follows, which avoids most crossings.
            layer.sort(key=lambda key: fmean([self.across[source] for source in sources[key]] or [0]))
            width = MOST_ABREAST if len(layer) <= MOST_ABREAST else 2
            for row in (layer[start : start + width] for start in range(0, len(layer), width)):
                self.across |= {key: (index + 0.5) / len(row) for index, key in enumerate(row)}
                rows.append(row)
        return rows

    def _is_long(self, edge: Edge) -> bool:
        return self.row_of[edge.target] > self.row_of[edge.source] + 1

    def _trunks(self) -> dict[Trunk, list[Edge]]:
        leaving, arriving = Counter(edge.source for edge in self.edges), Counter(edge.target for edge in self.edges)
        trunks = defaultdict(list)
        for edge in filter(self._is_long, self.edges):
            fans_out = bool(edge.label) or leaving[edge.source] >= arriving[edge.target]
            trunks[Trunk(edge.source if fans_out else edge.target, fans_out, edge.dashed)].append(edge)
        return trunks

    def _span(self, edges: list[Edge]) -> tuple[int, int]:
        return min(self.row_of[edge.source] for edge in edges) + 1, max(self.row_of[edge.target] for edge in edges) - 1

    def _lanes(self) -> dict[Trunk, float]:
        sides: dict[bool, dict[Trunk, tuple[int, int]]] = {True: {}, False: {}}
        for trunk, edges in self.trunks.items():
            lean = fmean(self.across[edge.source] + self.across[edge.target] for edge in edges) - 1
            sides[trunk.leaving if abs(lean) < 0.1 else lean < 0][trunk] = self._span(edges)
        lanes: dict[Trunk, float] = {}
        for on_left, spans in sides.items():
            offsets = lane_offsets(spans, GUTTER_ROOM)
            inner = 3 + max(offsets.values(), default=0)
            lanes |= {trunk: inner - out if on_left else WIDTH - inner + out for trunk, out in offsets.items()}
        return lanes

    def _place(self, inset: float) -> None:
        labelled = {self.row_of[edge.target] for edge in self.edges if edge.label}
        bending = {
            self.row_of[key] + below
            for edge in self.edges
            if self._is_long(edge) or self.across[edge.source] != self.across[edge.target]
            for key, below in ((edge.source, 1), (edge.target, 0))
        }
        room, top = WIDTH - 2 * inset + MARGIN, float(MARGIN)
        for index, row in enumerate(self.rows):
            top += (46 if index in bending else 26 if index else 0) + LABEL_ROOM * (index in labelled)
            width = min(room / len(row) - MARGIN, WIDEST_BOX)
            for key in row:
                box, middle = self.boxes[key], MIDDLE + (self.across[key] - 0.5) * room
                if box.shape == "end":
                    box.place(middle, top, box.width, box.height)
                elif len(row) == MOST_ABREAST:
                    box.tile(middle, top, width)
                else:
                    box.place(middle, top, width)
            top += self.boxes[row[0]].height

    def _arrivals(self, drawing: Drawing) -> dict[Edge, Point]:
        """Plain edges meet at one point of their target; each labelled one has a point of its own."""
        ports: dict[str, dict[str, list[Edge]]] = defaultdict(lambda: defaultdict(list))
        for edge in sorted(self.edges, key=self._comes_from):
            ports[edge.target][edge.source if edge.label else ""].append(edge)
        arrivals: dict[Edge, Point] = {}
        for target, groups in ports.items():
            box = self.boxes[target]
            width = box.width / len(groups)
            for index, edges in enumerate(groups.values()):
                arrivals |= dict.fromkeys(edges, Point(box.x + (index + 0.5) * width, box.y))
                if edges[0].label:
                    drawing.labels.append(Label(edges[0].label, round(box.x + index * width), box.y - 35, round(width)))
        return arrivals

    def _comes_from(self, edge: Edge) -> float:
        return self.across[edge.source] - 0.01 * self._is_long(edge)

    def _draw_trunk(self, drawing: Drawing, x: float, edges: list[Edge], arrivals: dict[Edge, Point]) -> list[Stub]:
        # Outer lanes turn off lower down, so that two trunks do not share a stretch.
        drop = max(6, 14 - min(x, WIDTH - x) / 2)
        dashed, joints, stubs = edges[0].dashed, [], []
        for source in dict.fromkeys(edge.source for edge in edges):
            start = self.boxes[source].bottom
            y = start.y + drop
            joints.append(Point(x, y + BEND))
            stubs.append(Stub((start, Point(start.x, y), Point(x, y), joints[-1]), 0, dashed))
        for edge in {edge.target: edge for edge in edges}.values():
            port = arrivals[edge]
            y = port.y - 32 + drop - LABEL_ROOM * bool(edge.label)
            joints.append(Point(x, y - BEND))
            stubs.append(Stub((joints[-1], Point(x, y), Point(port.x, y), port), 1, dashed))
        drawing.line(min(joints), max(joints), heads=0, dashed=dashed)
        return stubs

    def _arrive(self, drawing: Drawing, start: Point, edge: Edge, port: Point) -> None:
        if edge.label:
            above = Point(port.x, port.y - LABEL_ROOM - 5)
            drawing.curve(start, above, heads=0)
            drawing.line(above, port)
        else:
            drawing.curve(start, port, dashed=edge.dashed)
