"""Word and PowerPoint files from before 2007."""

import re
import struct
import tempfile
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal

lazy import doc2docx
lazy import office_oxide
lazy from doc2docx.errors import Doc2DocxError, EncryptedDocumentError

from .. import html, markdown
from ..omissions import FORM_FIELD, OBJECT, Omissions
from ..package import Package
from ..reading import ENCRYPTED, ReadInner, Unreadable
from . import word

_OBJECT = re.compile("<figure><figcaption>Embedded [^<]*</figcaption></figure>")
_TICK_OR_CHOICE = re.compile(rb"\x13 *FORM(?:CHECKBOX|DROPDOWN)")
_SLIDE_COMMENT = b"\0\0\xe1\x2e\x1c\0\0\0"
_TICKS = "ticks and choices, which a .docx would keep"
_LOSSES = re.compile("(?!.*TEXTBOX)(?:.*PICTURE|OLE_OBJECT|OFFICEART).*(?:DEFERRED|MALFORMED|OMITTED|MISSING)")


def extract_doc(data: bytes, omissions: Omissions, read_inner: ReadInner) -> str:
    """As a .docx, which keeps clause numbers, notes and inner tables. A second library reads more files, less well."""
    try:
        converted = _as_docx(data, omissions)
    except EncryptedDocumentError:
        raise Unreadable(ENCRYPTED) from None
    except Doc2DocxError, ValueError, LookupError, struct.error:
        omissions.remark_that("Its numbering and tables may be inexact. If they matter, save it as .docx.")
        for _ in _TICK_OR_CHOICE.findall(data.replace(b"\0", b"")):
            omissions.add(FORM_FIELD, name=_TICKS)
        document = _opened(data, "doc")
        return _from_html(document.to_html(), document.to_ir()["sections"], omissions)
    text = word.extract(Package(converted), omissions, read_inner).replace("\ufffc", "")
    return markdown.paragraphs([text, markdown.missing_from(text, _text_boxes(data))])


def extract_ppt(data: bytes, omissions: Omissions) -> str:
    presentation = _opened(data, "ppt")
    pages = presentation.to_html().replace('<aside class="speaker-notes">', f"<aside><p>{markdown.SPEAKER_NOTES}</p>")
    sections = presentation.to_ir()["sections"]
    slides = zip_longest(sections, pages.split("<hr />"))
    labelled = (
        f"<p>{markdown.slide(number, hidden=bool(slide and slide.get('hidden')))}</p>"
        + (page or "").replace(f"<h2>Slide {number}</h2>", "")
        for number, (slide, page) in enumerate(slides, 1)
    )
    for _ in range(data.count(_SLIDE_COMMENT)):
        omissions.add("comment{s}")
    omissions.remark_that("Its tables may be read cell by cell. If they matter, save it as .pptx.")
    return _from_html("".join(labelled), sections, omissions)


def _as_docx(data: bytes, omissions: Omissions) -> bytes:
    with tempfile.TemporaryDirectory(prefix="teamsite-doc-") as folder:
        old, new = Path(folder, "old.doc"), Path(folder, "new.docx")
        old.write_bytes(data)
        for warning in doc2docx.convert(old, new).report.warnings:
            fields = warning.details.get("field_types")
            if warning.code == "INLINE_BINARY_DATA_DEFERRED" and isinstance(fields, dict):
                for _ in range(fields.get("FORMCHECKBOX", 0) + fields.get("FORMDROPDOWN", 0)):
                    omissions.add(FORM_FIELD, name=_TICKS)
            elif _LOSSES.fullmatch(warning.code):
                omissions.add("picture{s} or embedded object{s}")
        return new.read_bytes()


def _opened(data: bytes, file_format: Literal["doc", "ppt"]) -> office_oxide.Document:
    try:
        return office_oxide.Document.from_bytes(data, file_format)
    except office_oxide.OfficeOxideError as error:
        if re.search("encrypt|password", str(error), re.IGNORECASE):
            raise Unreadable(ENCRYPTED) from None
        raise


def _text_boxes(data: bytes) -> list[str]:
    """The conversion loses some."""
    try:
        sections = office_oxide.Document.from_bytes(data, "doc").to_ir()["sections"]
    except office_oxide.OfficeOxideError:
        return []
    boxes = (each for section in sections for each in section["elements"] if each["type"] == "text_box")
    return [_text_in(block) for box in boxes for block in box["content"]]


def _text_in(node: object) -> str:
    match node:
        case {"type": "text", "text": str(text)}:
            return text
        case dict():
            return "".join(map(_text_in, node.values())) + " "
        case list():
            return "".join(map(_text_in, node))
    return ""


def _from_html(page: str, sections: list[Any], omissions: Omissions) -> str:
    """The library's HTML has no trace of most pictures, so those are counted in its outline."""
    for section in sections:
        for each in section["elements"]:
            if each["type"] == "image" and each.get("data"):
                omissions.picture(None)
    return html.to_markdown(_OBJECT.sub(lambda _: f"<p>{omissions.add(OBJECT)}</p>", page), omissions)
