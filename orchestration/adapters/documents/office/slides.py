"""PowerPoint presentations."""

lazy from lxml import etree

from .. import markdown, symbols
from ..omissions import Omissions
from ..package import Element, Package, attribute, every, link_id, make, replace, tag
from . import convert, drawings

_TEXT = "{http://schemas.openxmlformats.org/drawingml/2006/main}p"


def extract(package: Package, omissions: Omissions) -> str:
    main = package.main_part
    authors = {
        author.get("id"): author.get("name", "")
        for part in package.linked(main, "commentAuthors", "authors")
        for author in package.xml(part)
    }
    if not (entries := package.xml(main).findall("{*}sldIdLst/{*}sldId")):
        return ""
    lines, footers = [], []
    for number, entry in enumerate(entries, 1):
        part = package.target(main, link_id(entry))
        slide = package.xml(part)
        footers += _take_margins(slide) + _backdrop(package, part)
        _spell_out(slide, package, part, omissions)
        for shapes in every(slide, "spTree"):
            shapes.insert(0, _shape(shapes, markdown.slide(number, hidden=slide.get("show") in ("0", "false"))))
            shapes.extend(_shape(shapes, text) for text in _comments(package, part, authors))
        lines += drawings.lines(slide)
        for notes in package.linked(part, "notesSlide"):
            lines += _labelled_notes(package, notes, omissions)
    return markdown.with_margins(convert.to_markdown(package.saved(), "pptx", lines), (), footers)


def _shape(beside: Element, text: str) -> Element:
    return make(beside, "sp", make(beside, "txBody", _paragraph(text)))


def _paragraph(text: str) -> Element:
    paragraph = etree.Element(_TEXT)
    paragraph.append(make(paragraph, "r", make(paragraph, "t", text=text)))
    return paragraph


def _take_margins(slide: Element) -> list[str]:
    """Removes what every slide repeats, and gives the lines that are more than its number."""
    lines = []
    for shape in every(slide, "sp"):
        role = attribute(shape.find("{*}nvSpPr/{*}nvPr/{*}ph"), "type")
        if role in ("ftr", "hdr", "dt", "sldNum"):
            lines += [] if role == "sldNum" else drawings.lines(shape)
            replace(shape)
    return lines


def _backdrop(package: Package, slide: str) -> list[str]:
    """Words such as “Confidential” that its layout and master print on it."""
    layouts = package.linked(slide, "slideLayout")
    masters = [master for layout in layouts for master in package.linked(layout, "slideMaster")]
    shapes = (shape for part in layouts + masters for shape in every(package.xml(part), "sp"))
    return [line for shape in shapes if not every(shape, "ph", "fld") for line in drawings.lines(shape)]


def _spell_out(slide: Element, package: Package, part: str, omissions: Omissions) -> None:
    drawings.choose_alternatives(slide)
    for run in slide.iterfind(".//{*}r[{*}rPr][{*}t]"):
        style, piece = run.find("{*}rPr"), run.find("{*}t")
        text = piece.text or ""
        is_sign = any("\uf000" <= letter <= "\uf0ff" for letter in text)
        text = symbols.in_font(text, attribute(style.find("{*}sym" if is_sign else "{*}latin"), "typeface"))
        height = float(style.get("baseline", "0").rstrip("%"))
        piece.text = markdown.RAISED(text) if height > 0 else markdown.LOWERED(text) if height < 0 else text
    for shape in every(slide, "pic", "graphicFrame", "contentPart", "sp"):
        if slide in shape.iterancestors() and (text := drawings.described(shape, package, part, omissions)):
            shape.addnext(_shape(shape, text))
            if tag(shape) != "sp" and not every(shape, "tbl"):
                replace(shape)


def _comments(package: Package, slide: str, authors: dict[str, str]) -> list[str]:
    def text(comment: Element) -> str:
        bodies = (line for body in comment.iterfind("{*}txBody") for line in drawings.lines(body))
        return comment.findtext("{*}text") or " ".join(bodies)

    found = (each for part in package.linked(slide, "comments") for each in every(package.xml(part), "cm", "reply"))
    return [markdown.comment(authors.get(each.get("authorId"), ""), text(each)) for each in found]


def _labelled_notes(package: Package, part: str, omissions: Omissions) -> list[str]:
    notes = package.xml(part)
    _take_margins(notes)
    _spell_out(notes, package, part, omissions)
    for body in every(notes, "txBody"):
        if "".join(drawings.lines(body)).strip():
            body.find("{*}p").addprevious(_paragraph(markdown.SPEAKER_NOTES))
            break
    return drawings.lines(notes)
