"""Answers to requests that are turned away before they reach any view."""

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views import defaults

from orchestration.engine import limits

MB = 1024 * 1024
TOO_LARGE = (
    f"This request is too large. The limits are {limits.MAX_TEXT_CHARACTERS:,} characters for a message, "
    f"{limits.MAX_MEMBERS} members, {limits.MAX_IMPORT_BYTES // MB} MB for an imported file, "
    f"and {limits.MAX_ATTACHMENTS} attachments of {limits.MAX_ATTACHMENT_BYTES // MB} MB each."
)
UNKNOWN_HOST = "Teamsite does not answer to this address. To use it, start Teamsite with it as TEAMSITE_PUBLIC_URL."


def refusal(status: int, reason: str, *, for_program: bool) -> HttpResponse:
    if for_program:
        return JsonResponse({"detail": reason}, status=status)
    return HttpResponse(reason, "text/plain; charset=utf-8", status=status)


def most_bytes(content_type: str) -> int:
    has_files = content_type.lower().startswith("multipart/form-data")
    return settings.DATA_UPLOAD_MAX_MEMORY_SIZE + has_files * limits.MAX_ATTACHMENTS * limits.MAX_ATTACHMENT_BYTES


def too_large(for_program: bool) -> HttpResponse:
    return refusal(413, TOO_LARGE, for_program=for_program)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    for_program = "Authorization" in request.headers
    if isinstance(exception, DisallowedHost):
        return refusal(400, UNKNOWN_HOST, for_program=for_program)
    if isinstance(exception, RequestDataTooBig | TooManyFieldsSent | TooManyFilesSent):
        return too_large(for_program)
    return defaults.bad_request(request, exception)
