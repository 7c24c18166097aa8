"""Chooses a reader by what a file holds, since names are often wrong."""

import io
import re
from functools import partial
from pathlib import PurePath

lazy import olefile

from . import html, images, markdown, text
from .mail import Mail
from .office import old_formats, open_document, rtf, slides, word
from .omissions import ATTACHMENT, Omissions, is_only_marks
from .package import Package, every, parsed, tag
from .pdf import document as pdf
from .reading import CORRUPT, ENCRYPTED, UNKNOWN_KIND, Extracted, ReadInner, Source, Unreadable
from .sheets import ods, xls, xlsb, xlsx, xml_2003
from .sheets.sheet import ExtractedWorkbook, Sheet, workbook_text

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|....ftypavif", re.DOTALL
)
_BARE_XLS = re.compile(rb"\x09[\x00\x02\x04\x08][\x04\x06\x08\x10]\x00..[\x05\x10]\x00", re.DOTALL)
_XML_WORKBOOK = re.compile(rb"[^<]{0,9}(?:<[?!][^>]*>\s*)*<(?:\w+:)?Workbook\s[^>]*microsoft-com:office:spreadsheet")
_RTF = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf")
_MIME = re.compile(rb"(?:(?:[\w-]+:|[ \t]|From ).*\n)*?MIME-Version:", re.IGNORECASE)
_HTML = re.compile(r"\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype html|html|head|meta|table|body)\b", re.I | re.S)
_NEVER_TEXT = {".pdf", ".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".png", ".jpg", ".jpeg", ".gif", ".webp"}
# Many programs export a “document” or a “workbook” that is HTML. Under other names, HTML may be code to review.
_MAY_BE_HTML = {"", ".doc", ".xls", ".rtf", *_NEVER_TEXT}
_DEEPEST_ATTACHMENT = 5


def extract(data: bytes, source: Source, depth: int = 0, omissions: Omissions | None = None) -> Extracted:
    try:
        return _extract(data, source, depth, omissions or Omissions())
    except Unreadable, MemoryError:
        raise
    except ImportError as error:
        raise Unreadable(f"A package that reads it is missing ({error}). An admin must install it.") from None
    except Exception as error:
        raise Unreadable(CORRUPT) from error


def _extract(data: bytes, source: Source, depth: int, omissions: Omissions) -> Extracted:
    if not data:
        raise Unreadable("It is empty.")
    if depth > _DEEPEST_ATTACHMENT:
        raise Unreadable("It lies inside too many other files. Attach it by itself.")
    if _IMAGE.match(data):
        return images.recognise(data, source.until, omissions) if source.as_text else images.extract(data, omissions)
    content = _document(data, source, omissions, partial(_inner_text, omissions, depth + 1, source.until))
    if content is None:
        return Extracted(_text(data, source, omissions), omissions=omissions, is_plain_text=True)
    if isinstance(content, list):
        return ExtractedWorkbook(_checked(workbook_text(content), omissions), omissions=omissions, sheets=content)
    return Extracted(_checked(content, omissions), omissions=omissions)


def _inner_text(omissions: Omissions, depth: int, until: float, data: bytes, name: str) -> str:
    try:
        found = extract(data, Source(name, until=until), depth)
    except Unreadable as problem:
        return omissions.add(ATTACHMENT, name=f"“{name}”", description=str(problem))
    if found.image:
        return omissions.add(ATTACHMENT, name=f"“{name}”", description="It is an image.")
    omissions.include(found.omissions)
    return found.text


def _checked(content: str, omissions: Omissions) -> str:
    content = markdown.finished(content)
    if not is_only_marks(content):
        return content
    if omissions.left_out:
        raise Unreadable(f"It holds no text, and may be scanned. {omissions.left_out} Attach pictures as images.")
    raise Unreadable("It holds no text.")


def _document(data: bytes, source: Source, omissions: Omissions, read_inner: ReadInner) -> str | list[Sheet] | None:
    """None for plain text."""
    suffix = PurePath(source.name).suffix.lower()
    if data.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        return pdf.extract(data, source.until, omissions)
    if data.startswith(b"PK\x03\x04"):
        return _zipped(data, omissions, read_inner)
    if data.startswith(_OLD_OFFICE):
        return _old_office(data, omissions, read_inner)
    if _BARE_XLS.match(data):
        return xls.extract(data, omissions)
    if suffix != ".txt" and _XML_WORKBOOK.match(data[:4000].replace(b"\0", b"")):
        return xml_2003.extract(parsed(io.BytesIO(data.lstrip())), omissions)
    if _RTF.match(data):
        return rtf.extract(data, omissions)
    if data[4:11] in (b"ftyphei", b"ftypmif"):
        raise Unreadable("HEIC images cannot be read. Export it as JPEG or PNG.")
    if source.media_type in ("text/html", "application/xhtml+xml"):
        return html.main_content(data, source)
    if suffix in (".eml", ".mbox", ".mht", ".mhtml") or _MIME.match(data[:100_000]):
        return Mail(omissions, read_inner).from_mime(data.removeprefix(b"\xef\xbb\xbf").lstrip())
    if not source.url and is_html(data, suffix):
        return html.to_markdown(text.read_text(data, omissions), omissions)
    if suffix in _NEVER_TEXT and not source.url:
        raise Unreadable(CORRUPT)
    return None


def is_html(data: bytes, suffix: str) -> bool:
    opening = data[:4000].replace(b"\0", b"").decode("ascii", "ignore")
    return suffix in (".html", ".htm", ".xhtml") or (suffix in _MAY_BE_HTML and bool(_HTML.match(opening)))


def _text(data: bytes, source: Source, omissions: Omissions) -> str:
    content = text.read_text(data, omissions, source.charset)
    return text.unescaped(content) if source.name.lower().endswith((".json", ".jsonl")) else content


def _zipped(data: bytes, omissions: Omissions, read_inner: ReadInner) -> str | list[Sheet]:
    package = Package(data)
    if manifest := every(package.xml("META-INF/manifest.xml"), "file-entry", "encryption-data"):
        if any(tag(entry) == "encryption-data" for entry in manifest):
            raise Unreadable(ENCRYPTED)
        kind = package.open("mimetype").read(100) if "mimetype" in package else b""
        if b"spreadsheet" in kind:
            return ods.extract(package, omissions)
        if b"text" in kind or b"presentation" in kind:
            return open_document.extract(package, omissions)
    if package.main_part.endswith(".bin"):
        return xlsb.extract(package, omissions)
    match tag(package.xml(package.main_part)):
        case "document":
            return word.extract(package, omissions, read_inner)
        case "workbook":
            return xlsx.extract(package, omissions)
        case "presentation":
            return slides.extract(package, omissions)
    raise Unreadable(CORRUPT if "[Content_Types].xml" in package and package.main_part not in package else UNKNOWN_KIND)


def _old_office(data: bytes, omissions: Omissions, read_inner: ReadInner) -> str | list[Sheet]:
    """Also the container in which today's Office keeps a file that has a password."""
    streams = {path[0].lower() for path in olefile.OleFileIO(io.BytesIO(data)).listdir()}
    if streams & {"encryptedpackage", "encryptedsummary"}:
        raise Unreadable(ENCRYPTED)
    if "worddocument" in streams:
        return old_formats.extract_doc(data, omissions, read_inner)
    if streams & {"workbook", "book"}:
        return xls.extract(data, omissions)
    if "powerpoint document" in streams:
        return old_formats.extract_ppt(data, omissions)
    if "__properties_version1.0" in streams:
        return Mail(omissions, read_inner).from_outlook(data)
    raise Unreadable(UNKNOWN_KIND)
