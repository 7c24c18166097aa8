"""A form that arrives twice, after a double click or a lost answer, creates one thing."""

import hashlib
import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpResponse

from orchestration.editing.errors import Conflict
from orchestration.editing.submissions import Claim

from .requests import SignedInRequest

View = Callable[..., HttpResponse]


def idempotent(view: View) -> View:
    """A repeat gets the first answer again, unless that was a refusal. Its form needs `{% submission_key %}`."""

    @wraps(view)
    def once(request: SignedInRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method != "POST" or not (key := _key(request)):
            return view(request, *args, **kwargs)
        claim = Claim(request.user, f"{request.get_full_path()} {key}")
        try:
            if answer := claim.earlier_answer():
                return _replayed(answer)
        except Conflict as conflict:
            return HttpResponse(str(conflict), "text/plain; charset=utf-8", status=409)
        try:
            response = view(request, *args, **kwargs)
        except Exception:
            claim.release()
            raise
        if response.status_code >= 400:
            claim.release()
        else:
            _remember(request, claim, response)
        return response

    return once


def _key(request: SignedInRequest) -> str:
    """A script says which of its requests are repeats. A plain form is one when it has the same key and contents."""
    if key := request.headers.get("Idempotency-Key"):
        return key
    if "submission_key" not in request.POST:
        return ""
    fields = [field for field in request.POST.lists() if field[0] != "csrfmiddlewaretoken"]
    digest = hashlib.sha256(json.dumps(fields).encode())
    for _, uploads in request.FILES.lists():
        for upload in uploads:
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
    return digest.hexdigest()


def _replayed(answer: bytes) -> HttpResponse:
    response = HttpResponse(**json.loads(answer))
    response["Idempotent-Replayed"] = "true"
    return response


def _remember(request: SignedInRequest, claim: Claim, response: HttpResponse) -> None:
    if request.session.modified:
        # A repeat that waits may reach the next page before this request has left the middleware.
        request.session.save()
    answer = {"content": response.text, "status": response.status_code, "headers": dict(response.headers)}
    claim.finish(json.dumps(answer).encode())
