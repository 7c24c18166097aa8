"""OpenDocument text and presentations, and what its workbooks share with them."""

import posixpath
from collections.abc import Iterator
from functools import partial

lazy from lxml import etree

from .. import markdown, symbols
from ..omissions import CHART, FORM_FIELD, OBJECT, RECORDING, Omissions, square_cm
from ..package import Element, Package, attribute, every, replace, tag
from . import convert

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_LONGEST_STYLE_CHAIN = 20


class Styles:
    def __init__(self, *roots: Element) -> None:
        self._styles = {attribute(style, "name"): style for root in roots for style in every(root, "style")}

    def setting(self, element: Element, name: str) -> str:
        style = self._styles.get(attribute(element, "style-name"))
        for _ in range(_LONGEST_STYLE_CHAIN):
            if style is None:
                break
            if value := next(filter(None, (attribute(properties, name) for properties in style)), ""):
                return value
            style = self._styles.get(attribute(style, "parent-style-name"))
        return ""


def extract(package: Package, omissions: Omissions) -> str:
    content, common = package.xml("content.xml"), package.xml("styles.xml")
    styles = Styles(common, content)
    spell_out_text(content, styles)
    _place_comments(content)
    _spell_out_drawings(content, package, omissions)
    is_presentation = bool(every(content, "presentation"))
    if is_presentation:
        _label_slides(content, styles)
    body = convert.to_markdown(package.saved(), "odp" if is_presentation else "odt", lines(content))

    def margin(kind: str) -> Iterator[str]:
        yield from (each.text or "" for each in every(content, f"{kind}-decl"))
        for area in every(common, kind, f"{kind}-left", f"{kind}-first"):
            spell_out_text(area, Styles(common))
            _spell_out_drawings(area, package, omissions, decorative=True)
            yield from lines(area)

    backdrops = _backdrops(content, common) if is_presentation else ()
    return markdown.with_margins(body, margin("header"), [*margin("footer"), *backdrops])


def _backdrops(content: Element, common: Element) -> list[str]:
    """Words such as “Confidential” that the slides' masters print on them."""
    used = {attribute(page, "master-page-name") for page in every(content, "page")}
    masters = (master for master in every(common, "master-page") if attribute(master, "name") in used)
    shapes = (shape for master in masters for shape in master.iterfind(f"{DRAW}*") if not attribute(shape, "class"))
    return [line for shape in shapes for line in lines(shape)]


def lines(root: Element) -> list[str]:
    """The text of each paragraph, without that of the notes and frames inside it."""
    return [_own_text(paragraph) for paragraph in root.iter(f"{_TEXT}p", f"{_TEXT}h")]


def _own_text(element: Element) -> str:
    if (name := tag(element)) in ("s", "tab", "line-break"):
        return "\n" if name == "line-break" else " "
    if name in ("note", "annotation") or element.tag.startswith(DRAW):
        return ""
    return (element.text or "") + "".join(_own_text(child) + (child.tail or "") for child in element)


def spell_out_text(root: Element, styles: Styles) -> None:
    for changes in every(root, "tracked-changes"):
        replace(changes)
    for span in every(root, "span"):
        if not every(span, "note"):
            _spell_out_effects(span, styles)
    for field in every(root, "fieldmark"):
        replace(field, text=_field_text(field))


def _spell_out_effects(span: Element, styles: Styles) -> None:
    span.text = symbols.in_font(span.text or "", styles.setting(span, "font-name").removesuffix("1"))
    height = styles.setting(span, "text-position").partition(" ")[0]
    effects = [markdown.HIDDEN] if styles.setting(span, "display") == "none" else []
    if height.strip("0.%"):
        effects.append(markdown.LOWERED if height.startswith(("sub", "-")) else markdown.RAISED)
    for effect in effects:
        span.text = effect.start + span.text
        etree.SubElement(span, f"{_TEXT}span").text = effect.end


def _field_text(field: Element) -> str:
    settings = [(attribute(each, "name"), attribute(each, "value")) for each in field]
    if attribute(field, "type").endswith("FORMCHECKBOX"):
        return markdown.box(("Checkbox_Checked", "true") in settings)
    chosen = int(dict(settings).get("Dropdown_Selected", 0))
    return "".join([value for name, value in settings if name == "Dropdown_ListEntry"][chosen : chosen + 1])


def _place_comments(root: Element) -> None:
    ends = {attribute(end, "name"): end for end in every(root, "annotation-end")}
    for note in every(root, "annotation"):
        text = markdown.comment(note.findtext("{*}creator", ""), " ".join(lines(note)))
        if (end := ends.get(attribute(note, "name"))) is not None:
            replace(note)
            note = end
        _put_text(note, text)


def _put_text(element: Element, text: str) -> None:
    if next(element.iterancestors(f"{_TEXT}p", f"{_TEXT}h"), None) is not None:
        replace(element, text=text)
    else:
        on_slide = next(element.iterancestors(f"{DRAW}page"), None) is not None
        replace(element, _text_box(_paragraph(text)) if on_slide else _paragraph(text))


def _paragraph(text: str) -> Element:
    paragraph = etree.Element(f"{_TEXT}p")
    paragraph.text = text
    return paragraph


def _text_box(*blocks: Element) -> Element:
    frame = etree.Element(f"{DRAW}frame")
    etree.SubElement(frame, f"{DRAW}text-box").extend(blocks)
    return frame


def _spell_out_drawings(root: Element, package: Package, omissions: Omissions, *, decorative: bool = False) -> None:
    fields = {attribute(field, "id"): field for form in every(root, "form") for field in form}
    for shape in reversed(list(root.iter(f"{DRAW}*"))):
        if tag(shape) == "control":
            _put_text(shape, _control_text(fields.get(attribute(shape, "control"))) or omissions.add(FORM_FIELD))
        elif tag(shape) in ("g", "a"):
            replace(shape, *shape.iterfind(f"{DRAW}*"))
        elif tag(shape) == "frame":
            if (text := described(shape, package, omissions, decorative=decorative)) is not None:
                _put_text(shape, text)
        elif tag(shape.getparent()) != "frame" and (blocks := _blocks_in(shape)):
            replace(shape, _text_box(*blocks))


def _blocks_in(shape: Element) -> list[Element]:
    """LibreOffice writes a table inside a shape in a namespace of its own."""
    for part in every(shape, "table", "table-column", "table-row", "table-cell", "covered-table-cell"):
        part.tag = f"{_TABLE}{tag(part)}"
    return list(shape.iterchildren(f"{_TEXT}*", f"{_TABLE}table"))


def _control_text(field: Element | None) -> str:
    if field is None:
        return ""
    label = attribute(field, "label")
    if tag(field) in ("checkbox", "radio"):
        state = attribute(field, "current-state") or attribute(field, "current-selected")
        return f"{markdown.box(state in ('checked', 'true'))} {label}"
    chosen = (attribute(each, "label") for each in field if attribute(each, "current-selected") == "true")
    return attribute(field, "current-value") or ", ".join(chosen) or label


def described(frame: Element, package: Package, omissions: Omissions, *, decorative: bool = False) -> str | None:
    """None for a frame of text, a table or an equation."""
    held = {tag(child): child for child in frame}
    if "object" in held:
        inner = package.xml(posixpath.normpath(f"{attribute(held['object'], 'href')}/content.xml"))
        if tag(inner) == "math" or every(frame, "math"):
            return None
        if every(inner, "chart"):
            return ("" if tag(frame.getparent()) in ("table-cell", "shapes") else _chart(inner)) or omissions.add(CHART)
    if held.keys() & {"object", "object-ole", "plugin"}:
        return omissions.add(RECORDING if "plugin" in held else OBJECT)
    if "image" in held and "table" not in held:
        size = square_cm(attribute(frame, "width"), attribute(frame, "height"))
        description = frame.findtext("{*}desc") or frame.findtext("{*}title", "")
        content = partial(package.read, attribute(held["image"], "href"))
        return omissions.picture(size, description, decorative=decorative, content=content)
    return None


def _chart(root: Element) -> str:
    title = " ".join(line for each in root.iterfind(".//{*}chart/{*}title") for line in lines(each))
    names, *rows = [[" ".join(lines(cell)[:1]) for cell in row] for row in every(root, "table-row")] or [[]]
    series = [
        (name, [(row[0], row[column]) for row in rows if column < len(row) and row[column] != "NaN"])
        for column, name in enumerate(names[1:], 1)
    ]
    return markdown.chart(title, series)


def _label_slides(root: Element, styles: Styles) -> None:
    for frame in every(root, "frame"):
        if attribute(frame, "class") == "page-number":
            replace(frame)
        elif attribute(frame, "class") == "title":
            # As a title, it would be moved ahead of its slide's number.
            frame.attrib.clear()
            for paragraph in every(frame, "p"):
                paragraph.tag = f"{_TEXT}h"
                paragraph.set(f"{_TEXT}outline-level", "2")
    for number, page in enumerate(root.iter(f"{DRAW}page"), 1):
        hidden = styles.setting(page, "visibility") == "hidden"
        page.insert(0, _text_box(_paragraph(markdown.slide(number, hidden=hidden))))
    for box in root.iterfind(".//{*}notes/{*}frame/{*}text-box"):
        if attribute(box.getparent(), "class") == "notes" and "".join(lines(box)).strip():
            box.insert(0, _paragraph(markdown.SPEAKER_NOTES))
