from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from orchestration import access
from orchestration.actions import attachments
from orchestration.downloads import download_attachment
from orchestration.models import Agent, Team
from orchestration.web.requests import SignedInRequest


@require_safe
def download(request: SignedInRequest, pk: int) -> HttpResponse:
    return download_attachment(access.one(access.attachments(request.user), pk))


@require_POST
def add_references(request: SignedInRequest, kind: str, holder_pk: int) -> HttpResponse:
    holder = access.file_holder(request.user, kind, holder_pk)
    try:
        attachments.add_references(request.user, holder, request.FILES.getlist("files"))
    except ValidationError as error:
        return _panel(request, kind, holder, error.messages)
    return _panel(request, kind, holder, [])


@require_POST
def remove_reference(request: SignedInRequest, kind: str, holder_pk: int, pk: int) -> HttpResponse:
    holder = access.file_holder(request.user, kind, holder_pk)
    attachments.remove_reference(request.user, holder, pk)
    return _panel(request, kind, holder, [])


def _panel(request: SignedInRequest, kind: str, holder: Agent | Team, problems: list[str]) -> HttpResponse:
    context = {"kind": kind, "holder": holder, "file_problems": problems}
    return render(request, "tools/reference_files.html", context, status=422 if problems else 200)
