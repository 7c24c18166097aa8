from pathlib import PurePath

from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header

from orchestration.models import Attachment

_PICTURES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}


def download(attachment: Attachment) -> HttpResponse:
    """Whatever the file holds, a browser saves it and never runs it. A picture can still be shown in an <img>."""
    try:
        content = attachment.path.read_bytes()
    except FileNotFoundError:
        raise Http404("This file is no longer stored.") from None
    return HttpResponse(
        content,
        headers={
            "Content-Type": _PICTURES.get(PurePath(attachment.name).suffix.lower(), "application/octet-stream"),
            "Content-Disposition": content_disposition_header(True, attachment.name),
            "Content-Security-Policy": "default-src 'none'; sandbox",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "private, no-cache",
        },
    )
