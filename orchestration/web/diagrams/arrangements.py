"""Ways to set out a team's boxes. Each has a roomy form for a few members and one that holds any number."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from .drawing import GAP, MARGIN, MIDDLE, ROW_HEIGHT, TILE_HEIGHT, WIDTH, Box, Drawing, Point, end
from .lanes import lane_offsets

COLUMN_WIDTH = 224
HALF_WIDTH = 134
LEFT, RIGHT = 80, WIDTH - 80
MOST_ABREAST = 3
LONGEST_COLUMN = 8


def abreast(boxes: list[Box], top: float) -> None:
    step = (WIDTH - MARGIN) / max(len(boxes), 2)
    for index, box in enumerate(boxes):
        box.tile(MIDDLE + (index - (len(boxes) - 1) / 2) * step, top, min(step - MARGIN, HALF_WIDTH))


def column(boxes: list[Box], top: float, gap: int = GAP) -> None:
    for index, box in enumerate(boxes):
        box.place(MIDDLE, top + index * (ROW_HEIGHT + gap), COLUMN_WIDTH)


def two_columns(boxes: list[Box], top: float, gap: int = 10, winding: bool = False) -> None:
    for index, box in enumerate(boxes):
        row, side = divmod(index, 2)
        box.place((LEFT, RIGHT)[(side + row * winding) % 2], top + row * (ROW_HEIGHT + gap), HALF_WIDTH)


def chain(drawing: Drawing, start: Box, boxes: list[Box]) -> None:
    if len(boxes) <= LONGEST_COLUMN:
        column(boxes, start.bottom.y + GAP)
    else:
        two_columns(boxes, start.bottom.y + GAP, gap=22, winding=True)
    start.place(boxes[0].centre.x, start.y, start.width, start.height)
    result = drawing.add(end("Result", boxes[-1].bottom.y + GAP, boxes[-1].centre.x))
    for source, target in pairwise([start, *boxes, result]):
        drawing.join(source, target)


def fan_out(drawing: Drawing, source: Box, boxes: list[Box], heads: int = 1) -> None:
    if len(boxes) <= MOST_ABREAST:
        abreast(boxes, source.bottom.y + 52)
        for box in boxes:
            drawing.curve(source.bottom, box.top, heads)
        return
    two_columns(boxes, source.bottom.y + 22)
    for box in boxes:
        side = box.right if box.x < MIDDLE else box.left
        drawing.line(source.bottom, Point(MIDDLE, side.y), side, radius=9, heads=heads)


def fan_in(drawing: Drawing, boxes: list[Box]) -> None:
    """Gathers what `fan_out` set out into a result."""
    if len(boxes) <= MOST_ABREAST:
        result = drawing.add(end("Result", boxes[-1].bottom.y + 48))
        for box in boxes:
            drawing.curve(box.bottom, result.top)
        return
    result = drawing.add(end("Result", boxes[-1].bottom.y + 18))
    for box in boxes:
        side, x, arrival = (box.left, 1, result.left) if box.x < MIDDLE else (box.right, WIDTH - 1, result.right)
        drawing.line(side, Point(x, side.y), Point(x, arrival.y), arrival)


def ring(drawing: Drawing, boxes: list[Box], top: float) -> None:
    """Clockwise from the top."""
    first, *rest = boxes
    first.place(MIDDLE, top, HALF_WIDTH)
    rows, step = len(rest) // 2, ROW_HEIGHT + 26
    down, under, up = rest[:rows], rest[rows : len(rest) - rows], rest[len(rest) - rows :]
    for row, (right, left) in enumerate(zip(down, reversed(up), strict=True), 1):
        right.place(WIDTH - 72, top + row * step, HALF_WIDTH - 8)
        left.place(72, top + row * step, HALF_WIDTH - 8)
    for box in under:
        box.place(MIDDLE, top + (rows + 1) * step + (0 if rows else 30), HALF_WIDTH)
    for source, target in pairwise([*boxes, first]) if rest else ():
        drawing.line(*_clockwise(source, target), radius=36)
    drawing.overhang = 40 if rest and not under else 0


def _clockwise(source: Box, target: Box) -> list[Point]:
    descending = target.y > source.y
    outer = WIDTH - 56 if descending else 56
    if source.y == target.y:
        start, finish = Point(WIDTH - 56, source.bottom.y), Point(56, target.bottom.y)
        return [start, Point(start.x, start.y + 42), Point(finish.x, finish.y + 42), finish]

    def port(box: Box, leaving: bool) -> list[Point]:
        if box.centre.x == MIDDLE:
            return [box.right if descending else box.left, Point(outer, box.centre.y)]
        return [Point(outer, box.bottom.y if leaving == descending else box.y)]

    return [*port(source, leaving=True), *reversed(port(target, leaving=False))]


def hub(drawing: Drawing, centre: Box, boxes: list[Box], top: float) -> None:
    if not 3 <= len(boxes) <= 5:
        fan_out(drawing, centre.place(MIDDLE, top, 160), boxes)
        return
    centre.place(MIDDLE, top + TILE_HEIGHT + 12, 160)
    boxes[0].tile(MARGIN + 56, top - 24, 112)
    boxes[1].tile(WIDTH - MARGIN - 56, top - 24, 112)
    abreast(boxes[2:], centre.bottom.y + 36)
    for box in boxes:
        drawing.join(centre, box)


POLYGONS = {
    1: ((MIDDLE, 0),),
    2: ((MIDDLE, 0), (MIDDLE, 124)),
    3: ((MIDDLE, 0), (72, 130), (268, 130)),
    4: ((MIDDLE, 0), (58, 116), (MIDDLE, 232), (282, 116)),
    5: ((MIDDLE, 0), (58, 112), (94, 244), (246, 244), (282, 112)),
}


def polygon(drawing: Drawing, boxes: list[Box], links: set[tuple[int, int]], top: float) -> None:
    for box, (middle, depth) in zip(boxes, POLYGONS[len(boxes)], strict=True):
        box.tile(middle, top + depth, 104 if len(boxes) > 3 else 124)
    for source, target in sorted(links):
        mutual = (target, source) in links
        if not mutual or source < target:
            drawing.join(boxes[source], boxes[target], heads=2 if mutual else 1)


def side_links(drawing: Drawing, boxes: list[Box], links: Iterable[tuple[int, int]], dashed: bool = False) -> None:
    """Links within a column: downwards on the right, upwards on the left, with one lane for each sender."""
    downwards: dict[int, list[int]] = defaultdict(list)
    upwards: dict[int, list[int]] = defaultdict(list)
    for source, target in sorted(links):
        (downwards if target > source else upwards)[source].append(target)
    for sign, targets in ((1, downwards), (-1, upwards)):
        spans = {source: (min(source, *ends), max(source, *ends)) for source, ends in targets.items()}
        for source, offset in lane_offsets(spans, room=34).items():
            side, x = MIDDLE + sign * COLUMN_WIDTH / 2, MIDDLE + sign * (COLUMN_WIDTH / 2 + 22 + offset)
            start = boxes[source].centre.y + sign * 7
            for target in targets[source]:
                y = boxes[target].centre.y - sign * 7
                drawing.line(Point(side, start), Point(x, start), Point(x, y), Point(side, y), dashed=dashed)
