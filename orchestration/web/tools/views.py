from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from orchestration import access
from orchestration.actions import tools
from orchestration.models import McpServer, SearchService
from orchestration.queries.tools import agents_using, builtin_tools
from orchestration.web.idempotency import idempotent
from orchestration.web.pages import REFUSED, page_of, saved
from orchestration.web.requests import SignedInRequest

from .forms import SearchForm, ServerForm


def tool_list(request: SignedInRequest) -> HttpResponse:
    servers = page_of(request, access.mcp_servers(request.user), 20)
    context = {"servers": servers, "search": SearchService.objects.first(), "builtins": builtin_tools()}
    return render(request, "tools/list.html", context)


def _form_page(
    request: SignedInRequest, template: str, context: dict[str, Any], save: Callable[[], tuple[str, str]]
) -> HttpResponse:
    """`save` returns the news, and the address of the saved thing's form."""
    form = context["form"]
    if done := form.attempt(save):
        news, page = done
        messages.success(request, news)
        return saved(request, page, reverse("tools:list"))
    return render(request, template, context, status=REFUSED if form.is_bound else 200)


def _connected(server: McpServer) -> str:
    return f"“{server}” offers {len(server.tools)} tool{pluralize(server.tools)}. Pick from them in an agent's form."


@idempotent
def edit_server(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    servers = access.mcp_servers(request.user)
    server = None if pk is None else access.one(servers, pk)
    form = ServerForm(request.POST or None, server)

    def save() -> tuple[str, str]:
        done = tools.save_server(request.user, form.changes(), server)
        return _connected(done), reverse("tools:edit_server", args=[done.pk])

    context = {"form": form, "server": server, "agent_count": agents_using(server).count() if server else 0}
    return _form_page(request, "tools/server.html", context, save)


@require_POST
def refresh_server(request: SignedInRequest, pk: int) -> HttpResponse:
    server = access.one(access.mcp_servers(request.user), pk)
    try:
        messages.success(request, _connected(tools.refresh_server(request.user, server)))
    except ValidationError as error:
        messages.error(request, f"“{server}”: {error.messages[0]}")
    return redirect("tools:list")


@require_POST
def delete_server(request: SignedInRequest, pk: int) -> HttpResponse:
    server = access.one(access.mcp_servers(request.user), pk)
    tools.delete_server(request.user, server)
    messages.success(request, f"Deleted “{server}”.")
    return redirect("tools:list")


def edit_search(request: SignedInRequest) -> HttpResponse:
    access.require_admin(request.user)
    stored = SearchService.objects.first()
    form = SearchForm(request.POST or None, stored)

    def save() -> tuple[str, str]:
        return f"{tools.save_search(request.user, form.changes())} is ready.", request.path

    return _form_page(request, "tools/search.html", {"form": form, "search": stored}, save)


@require_POST
def delete_search(request: SignedInRequest) -> HttpResponse:
    tools.delete_search(request.user)
    messages.success(request, "Web search is off.")
    return redirect("tools:list")
