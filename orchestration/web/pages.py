"""Steps that the list and edit pages of several areas share."""

from collections.abc import Callable, Mapping
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRedirect

from orchestration.actions.errors import Conflict
from orchestration.models import Agent, Team, User

from .requests import SignedInRequest

REFUSED = 422


def go_to(request: SignedInRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def saved(request: SignedInRequest, page: str, onward: str = "", keys: Mapping[str, str] = {}) -> HttpResponse:
    """The answer to a saved form. Its script stays on `page`, the form's own, unless it can go `onward` with no loss.

    `keys` gives the ids of the rows that were created.
    """
    if request.get_preferred_type(["text/html", "application/json"]) == "application/json":
        return JsonResponse({"page": page, "onward": onward, "keys": keys})
    return redirect(onward or page)


def open_copy(request: SignedInRequest, copy: Agent | Team) -> HttpResponse:
    messages.success(request, "This is your own copy.")
    return redirect(copy)


def delete_or_explain[S: (Agent, Team)](
    request: SignedInRequest, delete: Callable[[User, S], None], thing: S, then: str
) -> HttpResponse:
    try:
        delete(request.user, thing)
    except Conflict as conflict:
        messages.error(request, str(conflict))
        return redirect(thing)
    messages.success(request, f"Deleted “{thing}”.")
    return redirect(then)


def search_words(request: SignedInRequest) -> str:
    return request.GET.get("q", "").replace("\x00", "").strip()[:200]


def page_of(request: SignedInRequest, rows: QuerySet[Any], size: int) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))
