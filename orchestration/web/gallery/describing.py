from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import render

from orchestration.actions.drafting import draft_team, drafting_models
from orchestration.queries.agents import usual_configuration
from orchestration.web.idempotency import idempotent
from orchestration.web.requests import SignedInRequest
from orchestration.web.teams.views import show_draft

from .forms import DescribeForm


@idempotent
def describe(request: SignedInRequest) -> HttpResponse:
    usual = usual_configuration(request.user)
    data = request.POST if request.method == "POST" else None
    form = DescribeForm(data, drafting_models(request.user), initial={"configuration": usual})
    if form.is_valid():
        try:
            draft = draft_team(request.user, **form.cleaned_data)
        except ValidationError as error:
            form.add_error(None, error)
        else:
            return show_draft(request, draft)
    context = {"form": form, "has_model": usual is not None}
    return render(request, "gallery/describe.html", context, status=422 if form.errors else 200)
