import io
import textwrap
import time
from collections import defaultdict, deque
from contextlib import suppress
from itertools import takewhile
from typing import Any

lazy from pypdf import PdfReader

from .reading import ENCRYPTED, READ_SECONDS, Extracted, Unreadable


def extract(data: bytes) -> Extracted:
    document = PdfReader(io.BytesIO(data))
    # Many PDFs are encrypted only to restrict editing, and open with an empty password.
    if document.is_encrypted and not document.decrypt(""):
        raise Unreadable(ENCRYPTED)
    deadline = time.monotonic() + READ_SECONDS * 0.75
    in_time = takewhile(lambda _: time.monotonic() < deadline, document.pages)
    pages = {number: _text_of(page) for number, page in enumerate(in_time, 1)}
    if not any(pages.values()):
        raise Unreadable(
            "It has no text, so it is probably scanned. Run it through OCR, or attach its pages as images."
        )
    text = "\n\n".join(f"[Page {number}]\n{content}" for number, content in pages.items() if content)
    fields = (document.get_fields() or {}).items()
    if filled := [f"{name}: {field.value}" for name, field in fields if field.value and field.field_type != "/Sig"]:
        text += "\n\n[Form fields]\n" + "\n".join(filled)
    caveat = _caveat([number for number, content in pages.items() if not content])
    if len(pages) < len(document.pages):
        caveat += f" There was time for only the first {len(pages)} of its {len(document.pages)} pages."
    return Extracted(text, caveat=caveat.strip())


def _text_of(page: Any) -> str:
    """In reading order, but with the rows of a table spaced as printed, or an empty cell would shift the others.

    The printed layout alone would interleave columns of prose, and it leaves out rotated text.
    """
    lines = page.extract_text().strip().splitlines()
    printed: dict[str, deque[str]] = defaultdict(deque)
    with suppress(Exception):
        for line in textwrap.dedent(page.extract_text(extraction_mode="layout")).splitlines():
            printed["".join(line.split())].append(line.rstrip())
    return "\n".join(_spaced(line, printed["".join(line.split())]) for line in lines)


def _spaced(line: str, as_printed: deque[str]) -> str:
    printed = as_printed.popleft() if as_printed else ""
    return printed if "   " in printed.lstrip() else line


def _caveat(textless: list[int]) -> str:
    if not textless:
        return ""
    listed = ", ".join(map(str, textless[:20])) + (f" and {len(textless) - 20} more" if len(textless) > 20 else "")
    return f"Pages with no text, which may be scanned, were left out: {listed}."
