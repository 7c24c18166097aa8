"""Chooses a parser by what a file holds, since names are often wrong. Each parser imports its own library."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import PurePath

from . import images, number_formats, pdf, sheets, text, word
from .reading import CORRUPT, ENCRYPTED, Extracted, Source, Unreadable

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|....ftypavif", re.DOTALL
)
_NEVER_TEXT = {".pdf", ".docx", ".xlsx", ".png", ".jpg", ".jpeg", ".gif", ".webp"}


def extract(data: bytes, source: Source) -> Extracted:
    try:
        return _by_kind(data, source)
    except Unreadable, MemoryError:
        raise
    except ImportError as error:
        raise Unreadable(f"A package that reads it is missing ({error}). An admin must install it.") from None
    except Exception:
        raise Unreadable(CORRUPT) from None


def _by_kind(data: bytes, source: Source) -> Extracted:
    suffix = PurePath(source.name).suffix.lower()
    if not data:
        raise Unreadable("It is empty.")
    if data.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        return pdf.extract(data)
    if data.startswith(b"PK\x03\x04"):
        return _zipped(data)
    if data.startswith(_OLD_OFFICE):
        return _old_office(data)
    if _IMAGE.match(data):
        return images.extract(data)
    if data[4:11] in (b"ftyphei", b"ftypmif"):
        raise Unreadable("HEIC images cannot be read. Export it as JPEG or PNG.")
    if source.media_type in ("text/html", "application/xhtml+xml"):
        return text.web_page(data, source)
    if suffix in _NEVER_TEXT and not source.url:
        raise Unreadable(CORRUPT)
    content = text.decoded(data, source.charset)
    return replace(content, text=text.unescaped(content.text)) if suffix in (".json", ".jsonl") else content


def _zipped(data: bytes) -> Extracted:
    parts = zipfile.ZipFile(io.BytesIO(data)).namelist()
    if any(part.startswith("word/") for part in parts):
        return word.extract(data)
    if "xl/workbook.xml" in parts:
        return sheets.extract(data)
    if "xl/workbook.bin" in parts or b"opendocument.spreadsheet" in data[:100]:
        return sheets.extract_values(data)
    raise Unreadable(text.UNKNOWN_KIND)


def _old_office(data: bytes) -> Extracted:
    """Also the container in which today's Office keeps a file that has a password."""

    def has_stream(name: str) -> bool:
        return f"{name}\0".encode("utf-16-le") in data

    if has_stream("EncryptedPackage"):
        raise Unreadable(ENCRYPTED)
    if has_stream("WordDocument"):
        raise Unreadable("It is in Word's old .doc format. Save it as .docx or PDF.")
    if has_stream("Workbook"):
        return sheets.extract_values(data, number_formats.of_xls)
    raise Unreadable(text.UNKNOWN_KIND)
