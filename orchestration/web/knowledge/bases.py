from typing import Any

from django.contrib import messages
from django.db.models import Count, Q
from django.forms import Textarea
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from orchestration import access
from orchestration.adapters.tools.knowledge import MAX_PASSAGES
from orchestration.engine import limits
from orchestration.knowledge import bases
from orchestration.knowledge.documents import Status, find_documents
from orchestration.knowledge.search import search_base
from orchestration.models import KnowledgeBase, User
from orchestration.runtime.knowledge.embeddings import chosen_service
from orchestration.teams.knowledge import pickers_of
from orchestration.web.forms import EditForm
from orchestration.web.idempotency import idempotent
from orchestration.web.pages import delete_or_explain, form_page, page_of, saved, search_words
from orchestration.web.requests import SignedInRequest

PAGE_SIZE = 50
PICKERS_SHOWN = 20
STATUSES: dict[str, Status] = {"pending": "pending", "failed": "failed"}


class BaseForm(EditForm):
    schema, exclude = bases.BaseInput, ("revision",)
    widgets = {"description": Textarea({"rows": 2})}
    placeholders = {"name": "Such as Handbook"}


@require_safe
def base_list(request: SignedInRequest) -> HttpResponse:
    words = search_words(request)
    found = access.knowledge_bases(request.user).filter(name__icontains=words).select_related("owner")
    counted = found.annotate(count=Count("documents"), failed=Count("documents", filter=Q(documents__problem__gt="")))
    page = page_of(request, counted.order_by("name", "pk"), PAGE_SIZE)
    return render(request, "knowledge/list.html", {"page": page, "words": words})


@never_cache
@idempotent
def edit(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    base = None if pk is None else access.editable(request.user, access.knowledge_bases(request.user), pk)
    form = BaseForm(request.POST if request.method == "POST" else None, instance=base or KnowledgeBase())
    as_read = {"revision": base and base.revision}
    if done := form.attempt(lambda: bases.save_base(request.user, form.values() | as_read, base)):
        messages.success(request, f"Saved “{done}”.")
        return saved(request, reverse("knowledge:edit", args=[done.pk]), done.get_absolute_url())
    return form_page(request, "knowledge/edit.html", form, base=base, **_pickers(request.user, base) if base else {})


@require_safe
@never_cache
def show(request: SignedInRequest, pk: int) -> HttpResponse:
    base = access.one(access.knowledge_bases(request.user), pk)
    words, status = search_words(request), STATUSES.get(request.GET.get("status", ""))
    progress = bases.progress(base)
    readable = progress.documents - progress.failed
    context = {
        "base": base,
        "is_owner": base.owner_id == request.user.pk,
        "progress": progress,
        "delay": bases.delay(progress),
        "readable": readable,
        "with_keywords": readable - progress.unread,
        "with_vectors": readable - progress.unread - progress.without_vectors,
        "provider": chosen_service().llm_configuration,
        "page": page_of(request, find_documents(request.user, base, words, status), PAGE_SIZE),
        "words": words,
        "status": status,
        "limits": {
            "documents": limits.MAX_DOCUMENTS,
            "file": limits.MAX_ATTACHMENT_BYTES,
            "zip": limits.MAX_ATTACHMENTS * limits.MAX_ATTACHMENT_BYTES,
        },
    }
    return render(request, "knowledge/base.html", context | _pickers(request.user, base))


def _pickers(user: User, base: KnowledgeBase) -> dict[str, Any]:
    """Other people's private agents and teams are counted, not named."""
    pickers = pickers_of(base)
    named = [each for each in pickers if each.shared or each.owner_id == user.pk][:PICKERS_SHOWN]
    return {"pickers": [(each, each._meta.verbose_name) for each in named], "unnamed": len(pickers) - len(named)}


@require_safe
@never_cache
def search(request: SignedInRequest, pk: int) -> HttpResponse:
    base = access.one(access.knowledge_bases(request.user), pk)
    query = request.GET.get("q", "").replace("\x00", "").strip()[: limits.MAX_QUERY_CHARACTERS]
    context = {"base": base, "query": query, "found": search_base(request.user, base.pk, query, MAX_PASSAGES)}
    return render(request, "knowledge/search.html", context)


@require_POST
def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    base = access.one(access.knowledge_bases(request.user), pk)
    return delete_or_explain(request, bases.delete_base, base, "knowledge:list")
