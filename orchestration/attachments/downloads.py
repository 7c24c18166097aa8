import re
import unicodedata
from pathlib import Path, PurePath

from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header

from orchestration.models import Attachment

_MEDIA_TYPES = {"json": "application/json", "md": "text/markdown; charset=utf-8", "csv": "text/csv; charset=utf-8"}
_PICTURES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".svg": "image/svg+xml",
}
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def download(text: str, title: str, extension: str) -> HttpResponse:
    """A file to save, named after `title` in a way that every file system accepts."""
    kept = "".join(letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in title.lower())
    stem = "-".join(kept.split())[:60].strip("-") or "teamsite"
    if _RESERVED_ON_WINDOWS.fullmatch(stem):
        stem += "-teamsite"
    disposition = content_disposition_header(True, f"{stem}.{extension}")
    content = text.encode(errors="replace")
    return HttpResponse(content, _MEDIA_TYPES[extension], headers={"Content-Disposition": disposition})


def is_picture(name: str) -> bool:
    """Whether a browser can show it in an <img>."""
    return PurePath(name).suffix.lower() in _PICTURES


def download_attachment(attachment: Attachment) -> HttpResponse:
    """Whatever the file holds, a browser saves it and never runs it. A picture can still be shown in an <img>."""
    return download_stored(attachment.path, attachment.name)


def download_stored(path: Path, name: str) -> HttpResponse:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise Http404("This file is no longer stored.") from None
    return HttpResponse(
        content,
        headers={
            "Content-Type": _PICTURES.get(PurePath(name).suffix.lower(), "application/octet-stream"),
            "Content-Disposition": content_disposition_header(True, name),
            # Some browsers hold an SVG in an <img> to this too, and a chart needs its own styles.
            "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "private, no-cache",
        },
    )
