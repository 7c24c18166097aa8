"""Setting up a comparison."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from orchestration import access
from orchestration.actions import comparisons
from orchestration.actions.errors import Conflict
from orchestration.models import Team
from orchestration.queries.conversations import likely_subject
from orchestration.web.chat.views import number
from orchestration.web.idempotency import idempotent
from orchestration.web.pages import go_to
from orchestration.web.requests import SignedInRequest

from .forms import ComparisonForm


def _chosen_team(request: SignedInRequest) -> Team | None:
    teams = access.teams(request.user)
    if (pk := number(request, "team")) is not None:
        return access.one(teams, pk)
    likely = likely_subject(request.user)
    return likely if isinstance(likely, Team) else teams.order_by("-updated_at").first()


def _estimated(request: SignedInRequest, form: ComparisonForm) -> dict[str, Any]:
    try:
        return {"lineup": comparisons.estimate(request.user, form.lineup_data())}
    except ValidationError as error:
        return {"problems": error.messages}


def _page(request: SignedInRequest, form: ComparisonForm) -> HttpResponse:
    context = {"form": form, "team": form.team, **_estimated(request, form)}
    return render(request, "comparisons/new.html", context, status=422 if form.is_bound else 200)


@require_http_methods(["GET", "POST"])
@idempotent
def new(request: SignedInRequest) -> HttpResponse:
    team = _chosen_team(request)
    if team is None:
        return redirect("comparisons:list")
    if request.method == "GET":
        return _page(request, ComparisonForm(request.user, team, text=request.GET.get("text", "")))
    form = ComparisonForm(request.user, team, request.POST)
    try:
        return go_to(request, comparisons.start_comparison(request.user, form.comparison_data()).get_absolute_url())
    except ValidationError as error:
        form.show(error)
    except Conflict as conflict:
        form.add_error(None, str(conflict))
    return _page(request, form)


@require_POST
def switch_team(request: SignedInRequest) -> HttpResponse:
    """The form for another team, with the task kept."""
    chosen = request.POST.get("team", "")
    team = access.one(access.teams(request.user), int(chosen) if chosen.isdecimal() and len(chosen) <= 18 else 0)
    return _page(request, ComparisonForm(request.user, team, text=request.POST.get("text", "")))


@require_POST
def estimate(request: SignedInRequest, pk: int) -> HttpResponse:
    form = ComparisonForm(request.user, access.one(access.teams(request.user), pk), request.POST)
    return render(request, "comparisons/estimate.html", {"form": form, **_estimated(request, form)})
