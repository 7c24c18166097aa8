"""Static files, with no collection step.

Their addresses hold one fingerprint of them all, so that browsers may keep them for ever, relative imports between
modules still work, and an upgrade changes every address. Each is compressed when it is first asked for.
"""

import gzip
import hashlib
import mimetypes
from functools import cache
from pathlib import Path

from django.contrib.auth.decorators import login_not_required
from django.contrib.staticfiles import finders, storage
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

# The system's own table may lack these or get them wrong, and browsers refuse a module of the wrong type.
_TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".css": "text/css", ".woff2": "font/woff2"}


@cache
def _contents() -> dict[str, bytes]:
    found = [entry for finder in finders.get_finders() for entry in finder.list([])]
    return {Path(name).as_posix(): Path(source.path(name)).read_bytes() for name, source in reversed(found)}


@cache
def _fingerprint() -> str:
    digest = hashlib.sha256()
    for name, content in sorted(_contents().items()):
        digest.update(name.encode() + content)
    return digest.hexdigest()[:12]


@cache
def _compressed(name: str) -> bytes:
    return gzip.compress(_contents()[name], 6)


class FingerprintedStorage(storage.StaticFilesStorage):
    def url(self, name: str | None) -> str:
        return super().url(f"{_fingerprint()}/{name}")


@login_not_required
@require_safe
def serve(request: HttpRequest, name: str, fingerprint: str = "") -> HttpResponse:
    if name not in _contents():
        raise Http404
    kind = _TYPES.get(Path(name).suffix) or mimetypes.guess_type(name)[0] or "text/plain"
    # During a rolling upgrade, a process may be asked for another version's file. That answer must not be kept.
    lifetime = "public, max-age=31536000, immutable" if fingerprint == _fingerprint() else "no-cache"
    headers = {"Cache-Control": lifetime, "Vary": "Accept-Encoding"}
    content = _contents()[name]
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        content, headers["Content-Encoding"] = _compressed(name), "gzip"
    return HttpResponse(content, f"{kind}; charset=utf-8" if kind.startswith("text/") else kind, headers=headers)
