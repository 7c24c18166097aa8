from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Count
from django.db.models.functions import Lower
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from orchestration import access
from orchestration.configurations import configurations
from orchestration.configurations.configurations import rehearsing_agents
from orchestration.configurations.from_environment import fields_from_environment
from orchestration.models import LLMConfiguration
from orchestration.web.idempotency import idempotent
from orchestration.web.pages import REFUSED, delete_or_explain, form_page, go_to, page_of, refusal_as_message, saved
from orchestration.web.requests import SignedInRequest

from .forms import ConfigurationForm, ConnectionForm, WelcomeForm
from .summaries import Summary

PAGE_SIZE = 50


def _stored(request: SignedInRequest, pk: int) -> LLMConfiguration:
    return access.one(access.configurations(request.user), pk)


def _for_admin(request: SignedInRequest, pk: int | None) -> LLMConfiguration | None:
    access.require_admin(request.user)
    return None if pk is None else _stored(request, pk)


def configuration_list(request: SignedInRequest) -> HttpResponse:
    rows = access.configurations(request.user).select_related("fallback").annotate(agent_count=Count("agents"))
    page = page_of(request, rows.order_by(Lower("name"), "pk"), PAGE_SIZE)
    context = {
        "page": page,
        "summaries": [Summary(configuration) for configuration in page],
        "has_rehearsal": any(configuration.simulated for configuration in page),
        "real": [configuration for configuration in page if not configuration.simulated],
        "rehearsing": rehearsing_agents(request.user).count(),
    }
    return render(request, "configurations/list.html", context)


@sensitive_post_parameters()
@idempotent
def edit(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    stored = _for_admin(request, pk)
    if stored and stored.simulated:
        return redirect("configurations:list")
    form = ConfigurationForm(request.POST or None, stored)
    if answer := form.attempt(lambda: _save(request, form, stored)):
        return answer
    context = {
        "stored": stored,
        "summary": stored and Summary(stored),
        "open": form.open_sections(),
        "real": [stored] if stored else [],
        "rehearsing": rehearsing_agents(request.user).count() if stored else 0,
    }
    return form_page(request, "configurations/form.html", form, **context)


def _save(request: SignedInRequest, form: ConfigurationForm, stored: LLMConfiguration | None) -> HttpResponse:
    done = configurations.save_configuration(request.user, form.values(), stored, unless_changed=True)
    messages.success(request, f"Saved “{done}”.")
    if "test" not in request.POST:
        return saved(request, _page_of(done), reverse("configurations:list"))
    configurations.check_configuration(request.user, done)
    return saved(request, _page_of(done))


def _page_of(configuration: LLMConfiguration) -> str:
    return reverse("configurations:edit", args=[configuration.pk])


@sensitive_post_parameters()
@idempotent
def welcome(request: SignedInRequest) -> HttpResponse:
    if request.method == "GET" and not request.user.is_staff:
        return render(
            request, "configurations/ask_an_admin.html", {"ready": access.configurations(request.user).exists()}
        )
    access.require_admin(request.user)
    form = WelcomeForm(request.POST or None, fields_from_environment())
    if done := form.attempt(lambda: configurations.connect(request.user, form.values())):
        messages.success(request, f"“{done}” answered. Now choose a team.")
        return saved(request, _page_of(done), reverse("gallery:list"))
    return form_page(request, "configurations/welcome.html", form)


@require_POST
@sensitive_post_parameters()
def offered_models(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    stored = _for_admin(request, pk)
    posted = request.POST
    form = WelcomeForm(posted, fields_from_environment()) if "welcome" in posted else ConnectionForm(posted)
    try:
        return JsonResponse({"models": configurations.offered_models(request.user, form.values(), stored)})
    except ValidationError as error:
        return JsonResponse({"models": [], "problem": error.messages[0]}, status=REFUSED)


@require_POST
def check(request: SignedInRequest, pk: int) -> HttpResponse:
    with refusal_as_message(request):
        configurations.check_configuration(request.user, _stored(request, pk))
    return go_to(request, reverse("configurations:list"))


@require_POST
@idempotent
def rehearse(request: SignedInRequest) -> HttpResponse:
    configurations.use_rehearsal(request.user)
    messages.info(request, "Rehearsal is ready. Its replies are simulated.")
    return redirect("gallery:list" if "welcome" in request.POST else "configurations:list")


@require_POST
def end_rehearsal(request: SignedInRequest, pk: int) -> HttpResponse:
    configuration = _stored(request, pk)
    with refusal_as_message(request):
        moved = configurations.end_rehearsal(request.user, configuration)
        messages.success(request, f"Moved {moved} agent{pluralize(moved)} to “{configuration}”.")
    return redirect("configurations:list")


@require_POST
def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    return delete_or_explain(request, configurations.delete_configuration, _stored(request, pk), "configurations:list")
