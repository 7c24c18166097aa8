import re
import unicodedata

from django.http import HttpResponse
from django.utils.http import content_disposition_header

_MEDIA_TYPES = {"json": "application/json", "md": "text/markdown; charset=utf-8", "csv": "text/csv; charset=utf-8"}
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
