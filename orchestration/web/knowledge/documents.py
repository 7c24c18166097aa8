from dataclasses import asdict

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from orchestration import access
from orchestration.attachments.downloads import open_attachment
from orchestration.knowledge import documents
from orchestration.knowledge.adding import add_documents
from orchestration.models import KnowledgeBase
from orchestration.web.pages import REFUSED, query_number, whole_number
from orchestration.web.requests import SignedInRequest

from .reading import document_page


def _own_base(request: SignedInRequest, pk: int) -> KnowledgeBase:
    return access.editable(request.user, access.knowledge_bases(request.user), pk)


@require_POST
def add(request: SignedInRequest, pk: int) -> HttpResponse:
    """One batch of an upload. Sending it again changes nothing."""
    base = _own_base(request, pk)
    try:
        added = add_documents(request.user, base, request.FILES.getlist("files"), request.POST.getlist("paths"))
    except ValidationError as refusal:
        return JsonResponse({"problems": refusal.messages}, status=REFUSED)
    return JsonResponse(asdict(added))


@require_POST
def retry(request: SignedInRequest, pk: int) -> HttpResponse:
    base = _own_base(request, pk)
    count = documents.retry_documents(request.user, base, _chosen(request, base))
    messages.info(request, f"Trying {count:,} document{pluralize(count)} again.")
    return _back_to_the_list(request, base)


@require_POST
def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    base = _own_base(request, pk)
    ids = _chosen(request, base)
    documents.delete_documents(request.user, base, ids)
    messages.success(request, f"Deleted {len(ids):,} document{pluralize(ids)}.")
    return _back_to_the_list(request, base)


def _chosen(request: SignedInRequest, base: KnowledgeBase) -> list[int]:
    """`document` is an id, or "failed" for all of those."""
    which = request.POST.get("document", "")
    if which == "failed":
        return list(documents.find_documents(request.user, base, status="failed").values_list("pk", flat=True))
    return list(base.documents.filter(pk=whole_number(which) or 0).values_list("pk", flat=True))


def _back_to_the_list(request: SignedInRequest, base: KnowledgeBase) -> HttpResponse:
    return redirect(reverse("knowledge:base", args=[base.pk], query=request.GET, fragment="documents"))


@require_safe
@never_cache
def show(request: SignedInRequest, pk: int) -> HttpResponse:
    """With `at`, at the passage that begins there."""
    document, file, text = documents.open_document(request.user, pk)
    at = query_number(request, "at")
    return document_page(
        request,
        document.name,
        text,
        at or 0,
        "" if at is None else documents.passage_at(file, at),
        original=reverse("knowledge:original", args=[pk]),
        back_url=document.base,
        back_label=document.base.name,
        caveat=f"{document.left_out} {document.remark}".strip(),
    )


@require_safe
def original(request: SignedInRequest, pk: int) -> HttpResponse:
    """The version that is searched or, until there is one, what was sent."""
    document = access.one(access.documents(request.user), pk)
    if (file := document.file or document.upload) is None:
        raise Http404
    return open_attachment(file)
