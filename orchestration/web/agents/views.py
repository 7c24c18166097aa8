from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from orchestration import access
from orchestration.adapters.providers.copilot.extra import INSTALL_HINT, copilot_installed
from orchestration.attachments.attachments import save_with_references
from orchestration.models import Agent
from orchestration.teams import agents
from orchestration.teams.agents import find_agents, team_counts
from orchestration.web.idempotency import idempotent
from orchestration.web.pages import delete_or_explain, form_page, open_copy, page_of, saved, search_words
from orchestration.web.requests import SignedInRequest

from .forms import AgentForm

PAGE_SIZE = 30
TEAMS_SHOWN = 20


def agent_list(request: SignedInRequest) -> HttpResponse:
    words = search_words(request)
    page = page_of(request, find_agents(access.agents(request.user), words), PAGE_SIZE)
    counts = team_counts(agent.pk for agent in page)
    rows = [(agent, counts[agent.pk]) for agent in page]
    return render(request, "agents/list.html", {"page": page, "rows": rows, "words": words})


@never_cache
@idempotent
def edit(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    agent = None if pk is None else access.one(access.agents(request.user), pk)
    posted = request.POST if request.method == "POST" else None
    if agent and posted is not None:
        access.editable(request.user, access.agents(request.user), agent.pk)
    form = AgentForm(request.user, agent, posted)

    def save() -> Agent:
        return agents.save_agent(request.user, form.values(), agent)

    if done := form.attempt(lambda: save_with_references(request.user, save, request.FILES.getlist("files"))):
        messages.success(request, f"Saved “{done}”.")
        return saved(request, done.get_absolute_url(), "" if agent else reverse("agents:list"))
    teams = access.teams(request.user).filter(memberships__agent=agent).order_by("name")[:TEAMS_SHOWN] if agent else ()
    template = "agents/view.html" if agent and agent.owner_id != request.user.pk else "agents/edit.html"
    copilot_hint = "" if copilot_installed() else INSTALL_HINT
    return form_page(request, template, form, agent=agent, teams=teams, copilot_hint=copilot_hint)


@require_POST
@idempotent
def duplicate(request: SignedInRequest, pk: int) -> HttpResponse:
    return open_copy(request, agents.duplicate_agent(request.user, access.one(access.agents(request.user), pk)))


@require_POST
def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    return delete_or_explain(request, agents.delete_agent, access.one(access.agents(request.user), pk), "agents:list")
