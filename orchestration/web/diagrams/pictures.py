"""The small picture on each Team Type's card."""

from orchestration.engine.patterns import PATTERNS

from .drawing import Box, Drawing

SIZE = 22


def draw_picture(team_type: str) -> Drawing:
    picture = PATTERNS[team_type].picture
    places = {str(index): place for index, place in enumerate(picture.members)}
    boxes = {key: Box(key, position=int(key)).place(x, y - SIZE / 2, SIZE, SIZE) for key, (x, y) in places.items()}
    if picture.hollow:
        x, y = picture.hollow
        boxes["h"] = Box("h").place(x, y - SIZE / 2, SIZE, SIZE)
    drawing = Drawing(boxes=list(boxes.values()))
    for arrow in picture.arrows.split():
        drawing.join(boxes[arrow[0]], boxes[arrow[2]], heads=2 if arrow[1] == "=" else 1)
    return drawing
