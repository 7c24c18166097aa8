"""The pictures, charts and diagrams of Word, PowerPoint and Excel, as text or as marks of what was left out."""

from functools import partial

from .. import cells, markdown
from ..omissions import CHART, DRAWING, OBJECT, RECORDING, Omissions, styled_square_cm
from ..package import Element, Package, attribute, every, link_id, replace, tag

_EMU_PER_CM = 360_000
_WHOLE = {OBJECT: ("oleObj", "OLEObject", "control"), RECORDING: ("videoFile", "audioFile"), DRAWING: ("contentPart",)}


def choose_alternatives(root: Element) -> None:
    """Newer features are stored twice, the second time for older programs."""
    for both in reversed(every(root, "AlternateContent")):
        readable = (each for each in both if every(each, "t", "graphicData", "oleObj", "blip"))
        replace(both, *next(readable, both[-1] if len(both) else ()))


def described(drawing: Element, package: Package, part: str, omissions: Omissions, *, decorative: bool = False) -> str:
    """All but its text boxes."""
    for kind, tags in _WHOLE.items():
        if every(drawing, *tags):
            return omissions.add(kind)
    texts = [attribute(art, "string") for art in every(drawing, "textpath")]
    for chart in every(drawing, "chart"):
        texts.append(_chart(package.xml(package.target(part, link_id(chart)))) or omissions.add(CHART))
    for diagram in every(drawing, "relIds"):
        texts.append(_diagram(package.xml(package.target(part, attribute(diagram, "dm")))) or omissions.add(DRAWING))
    decorative = decorative or any(attribute(flag) in ("1", "true") for flag in every(drawing, "decorative"))
    descriptions = (each.get("descr") or each.get("alt") for each in every(drawing, "docPr", "cNvPr", "shape"))
    description = next(filter(None, descriptions), "")
    for picture in every(drawing, "blip", "imagedata"):
        content = partial(package.read, package.target(part, attribute(picture, "embed") or link_id(picture)))
        texts.append(omissions.picture(_square_cm(drawing), description, decorative=decorative, content=content))
    return " ".join(filter(None, texts))


def lines(root: Element) -> list[str]:
    """The text of each paragraph, without that of the text boxes inside it."""
    found: dict[Element, list[str]] = {}
    for piece in every(root, "t", "tab", "br", "cr"):
        paragraph = next(piece.iterancestors("{*}p"), root)
        found.setdefault(paragraph, []).append((piece.text or "") if tag(piece) == "t" else " ")
    return ["".join(pieces) for pieces in found.values()]


def _square_cm(drawing: Element) -> float | None:
    for size in every(drawing, "extent", "ext"):
        if size.get("cx") and (area := float(size.get("cx")) * float(size.get("cy", 0))):
            return area / _EMU_PER_CM**2
    return next((styled_square_cm(shape.get("style", "")) for shape in every(drawing, "shape")), None)


def _diagram(root: Element) -> str:
    texts = "; ".join(filter(str.strip, lines(root)))
    return texts and f"[Diagram, as its labels: {texts}]"


def _chart(root: Element) -> str:
    title = " ".join(line for each in root.iterfind("{*}chart/{*}title") for line in lines(each))
    return markdown.chart(title, map(_series, every(root, "ser")))


def _series(series: Element) -> tuple[str, list[tuple[str, str]]]:
    name = " ".join(value.text or "" for value in series.iterfind("{*}tx//{*}v"))
    labels, values, sizes = (_points(series, *tags) for tags in (("cat", "xVal"), ("val", "yVal"), ("bubbleSize",)))
    sized = {index: f"{value} (size {sizes[index]})" if index in sizes else value for index, value in values.items()}
    return name, [(labels.get(index, ""), value) for index, value in sized.items()]


def _points(series: Element, *tags: str) -> dict[str, str]:
    """Labels on several levels, such as year and quarter, are joined."""
    points: dict[str, str] = {}
    for holder in every(series, *tags):
        pattern = holder.findtext(".//{*}formatCode")
        for point in every(holder, "pt"):
            text = point.findtext("{*}v", "")
            text = cells.stored_number(text, pattern) if pattern else text
            points[point.get("idx")] = f"{text} {points.get(point.get('idx'), '')}".strip()
    return points
