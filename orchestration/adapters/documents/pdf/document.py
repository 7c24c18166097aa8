"""A PDF's pages, with what was typed on them, noted beside them or filled in."""

import html
import io
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

lazy import pypdfium2
lazy from PIL import Image
lazy from pypdf import PdfReader

from .. import markdown, ocr
from ..omissions import ATTACHMENT, DRAWING, RECORDING, Omissions
from ..reading import ENCRYPTED, Unreadable
from .page import Page

_SCANNED = "It has no text, so it is probably scanned."
_WORDLESS = {"/Ink": DRAWING, "/Stamp": "stamp{s}", "/StrikeOut": "strike-out{s}", "/Redact": "redaction mark{s}"}
_WORDLESS |= dict.fromkeys(("/Movie", "/Sound", "/Screen", "/RichMedia", "/3D"), RECORDING)
_PUSH_BUTTON = 1 << 16


def extract(data: bytes, until: float, omissions: Omissions) -> str:
    document = PdfReader(io.BytesIO(data))
    # Many PDFs are encrypted only to restrict editing, and open with an empty password.
    if document.is_encrypted and not document.decrypt(""):
        raise Unreadable(ENCRYPTED)
    if document.root_object.get("/NeedsRendering"):
        raise Unreadable("It is a form that only Adobe Reader can show. Print it to PDF there and attach that.")
    pages = dict(_pages_in_time(document, until, omissions))
    notes = {
        number: _intact(_annotations(document.pages[number - 1], omissions), f"notes on page {number}", omissions)
        for number in pages
    }
    fields = markdown.section("Form fields", _intact(_fields(document), "form fields", omissions))
    wordless = [number for number, page in pages.items() if not (page.has_text or page.is_blank)]
    scans = _recognised(data, wordless, until, omissions)
    if not (fields or any(notes.values()) or any(scans.values()) or any(page.has_text for page in pages.values())):
        raise Unreadable(f"{_SCANNED} {ocr.nothing_legible()}")
    uses = Counter(key for page in pages.values() for key in page.pictures)
    texts = []
    for number, page in pages.items():
        own = [scans[number] or ""] if number in scans else [page.text, *_marks(page, str(number), uses, omissions)]
        lines = [*own, *notes[number]]
        texts.append("\n".join(filter(None, [f"[Page {number}]", *lines])) if any(lines) else "")
    files = _intact(_attached_files(document, omissions), "attached files", omissions)
    return markdown.paragraphs([*texts, fields, *files])


def pages_in(data: bytes) -> int:
    """0 unless it is a sound PDF with no encryption."""
    if data.startswith(b"%PDF-"):
        with suppress(Exception):
            document = PdfReader(io.BytesIO(data))
            return 0 if document.is_encrypted else len(document.pages)
    return 0


def _intact(lines: Iterator[str], name: str, omissions: Omissions) -> list[str]:
    """Those before any damage, which should not cost the pages' text."""
    found: list[str] = []
    try:
        found.extend(lines)
    except MemoryError:
        raise
    except Exception:
        omissions.add("damaged part{s}", name=name)
    return found


def _attached_files(document: Any, omissions: Omissions) -> Iterator[str]:
    for name in document.attachments:
        yield omissions.add(ATTACHMENT, name=f"“{name}”")


def _recognised(data: bytes, numbers: list[int], until: float, omissions: Omissions) -> dict[int, str | None]:
    """Without the pages that are not legible. They come after all the others, which take far less time."""
    if not numbers:
        return {}
    if reason := ocr.unusable():
        omissions.remark_that(reason)
        return {}
    texts: dict[int, str | None] = {}
    # PDFium refuses some damage that pypdf reads past.
    with suppress(pypdfium2.PdfiumError), pypdfium2.PdfDocument(data) as document:
        for number in numbers:
            texts[number] = ocr.page_text(number, partial(_picture, document, number), until, omissions)
    return {number: text for number, text in texts.items() if text != ""}


def _picture(document: Any, number: int) -> Image.Image:
    page = document[number - 1]
    return page.render(ocr.LONGEST_SIDE / max(page.get_size()), grayscale=True, draw_annots=False).to_pil()


def _pages_in_time(document: Any, until: float, omissions: Omissions) -> Iterator[tuple[int, Page]]:
    for number, page in enumerate(document.pages, 1):
        if time.time() > until:
            omissions.add(ocr.NO_TIME, name=str(number))
            continue
        try:
            yield number, Page(page)
        except MemoryError:
            raise
        except Exception:
            if len(document.pages) == 1:
                raise
            omissions.add("damaged page{s}", name=str(number))


def _marks(page: Page, number: str, uses: Counter[object], omissions: Omissions) -> list[str]:
    if not page.has_text:
        if page.is_blank:
            omissions.add("blank page{s}", name=number, minor=True)
            return []
        return [omissions.add("scanned or drawn page{s}", name=number)]
    if page.is_recognised:
        omissions.remark_that(ocr.RECOGNISED)
        return []
    if page.hides_strike_out:
        omissions.add("strike-out{s}", name=f"page {number}, where the struck words read like the rest")
    if page.has_drawing:
        omissions.add("line drawing{s}", name=f"page {number}", minor=True)
    # What several pages repeat is a letterhead or a background.
    return [omissions.picture(size, decorative=uses[key] > 1) for key, size in page.pictures.items()]


def _annotations(page: Any, omissions: Omissions) -> Iterator[str]:
    for reference in page.annotations or ():
        note = reference.get_object()
        if not isinstance(note, dict) or (kind := note.get("/Subtype")) in ("/Link", "/Widget", "/Popup"):
            continue
        text = _string(note, "/Contents") or html.unescape(re.sub("<[^>]*>", " ", _string(note, "/RC"))).strip()
        if kind == "/FileAttachment":
            yield omissions.add(ATTACHMENT, description=text)
        elif kind == "/FreeText" and text:
            yield f"[Typed on the page: {' '.join(text.split())}]"
        elif text:
            yield markdown.comment(_string(note, "/T"), text).strip()
        elif kind in _WORDLESS:
            yield omissions.add(_WORDLESS[kind], description=_string(note, "/Name").lstrip("/"))
        else:
            omissions.add("highlight{s} or other mark{s}", minor=True)


def _string(holder: Any, key: str) -> str:
    value = holder[key] if key in holder else ""
    values = value if isinstance(value, list) else [value]
    return ", ".join(each for each in values if isinstance(each, str)).strip()


def _fields(document: Any) -> Iterator[str]:
    for name, field in (document.get_fields() or {}).items():
        value, label = _string(field, "/V"), _string(field, "/TU")
        name = f"{name} ({label})" if label and label != name else name
        if field.field_type == "/Btn" and not int(field.flags or 0) & _PUSH_BUTTON:
            state = value.lstrip("/")
            choice = "" if state in ("", "Off", "Yes", "On") else state
            yield f"{name}: {markdown.box(state not in ('', 'Off'))} {choice}"
        elif field.field_type == "/Sig" and field.value:
            yield f"{name}: signed"
        elif value:
            yield f"{name}: {value}"
