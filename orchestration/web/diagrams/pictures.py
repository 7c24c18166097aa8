"""The small picture on each Team Type's card."""

from typing import NamedTuple

from .drawing import Box, Drawing

SIZE = 22


class Picture(NamedTuple):
    members: tuple[tuple[int, int], ...]
    arrows: str
    """By index: `0>1` goes one way and `0=1` both. `h` is the hollow box, which is no member."""
    hollow: tuple[int, int] | None = None


PICTURES = {
    "sequential": Picture(((30, 48), (90, 48), (150, 48)), "0>1 1>2"),
    "concurrent": Picture(((126, 16), (126, 48), (126, 80)), "h>0 h>1 h>2", hollow=(50, 48)),
    "group_chat": Picture(((90, 14), (140, 48), (90, 82), (40, 48)), "0>1 1>2 2>3 3>0"),
    "selector": Picture(((34, 18), (146, 18), (146, 78), (34, 78)), "h>0 h>1 h>2 h>3", hollow=(90, 48)),
    "handoff": Picture(((26, 48), (88, 16), (88, 80), (152, 80)), "0>1 0>2 1=2 2>3"),
    "magentic": Picture(((90, 16), (32, 80), (90, 80), (148, 80)), "0=1 0=2 0=3"),
}


def draw_picture(team_type: str) -> Drawing:
    picture = PICTURES[team_type]
    places = {str(index): place for index, place in enumerate(picture.members)}
    boxes = {key: Box(key, position=int(key)).place(x, y - SIZE / 2, SIZE, SIZE) for key, (x, y) in places.items()}
    if picture.hollow:
        x, y = picture.hollow
        boxes["h"] = Box("h").place(x, y - SIZE / 2, SIZE, SIZE)
    drawing = Drawing(boxes=list(boxes.values()))
    for arrow in picture.arrows.split():
        drawing.join(boxes[arrow[0]], boxes[arrow[2]], heads=2 if arrow[1] == "=" else 1)
    return drawing
