"""What the agent form and the team form share. They only carry text: the actions judge it."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRedirect

from orchestration import access
from orchestration.actions.errors import Conflict
from orchestration.models import Agent, LLMConfiguration, Team, User
from orchestration.queries.agents import usual_configuration
from orchestration.web.requests import SignedInRequest

S = TypeVar("S", Agent, Team)

REFUSED = 422


class CarryingForm(forms.Form):
    revision = forms.Field(required=False, widget=forms.HiddenInput)

    def typed(self, name: str) -> Any:
        value = self[name].value()
        return unix_lines(value) if isinstance(value, str) else value

    def show(self, error: ValidationError) -> None:
        for name, (message, *_) in error.message_dict.items():
            field = name.partition(".")[0]
            self.add_error(field if field in self.fields else None, message)

    def catch_up(self, revision: int) -> None:
        """After a conflict has been shown, saving again replaces what the other tab saved."""
        data: Any = self.data
        self.data = data.copy()
        self.data["revision"] = str(revision)


def text_field(
    label: str, help_text: str = "", widget: type[forms.Widget] = forms.TextInput, **attrs: Any
) -> forms.Field:
    return forms.Field(label=label, help_text=help_text, required=False, widget=widget(attrs))


def switch(label: str, help_text: str) -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


def unix_lines(text: str) -> str:
    """Browsers send every line break as CRLF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def model_label(configuration: LLMConfiguration) -> str:
    return f"{configuration} (simulated)" if configuration.simulated else str(configuration)


def model_choices(user: User) -> dict[str, str]:
    return {str(each.pk): model_label(each) for each in access.configurations(user).order_by("name", "pk")}


def preselected_model(user: User, choices: Mapping[str, str]) -> str:
    """Rehearsal is shown chosen, with its label, only where there is nothing else."""
    usual = usual_configuration(user)
    return str(usual.pk) if usual else next(iter(choices), "")


def go_to(request: SignedInRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def open_copy(request: SignedInRequest, copy: Agent | Team) -> HttpResponse:
    messages.success(request, "This is your own copy.")
    return redirect(copy)


def delete_or_explain(request: SignedInRequest, delete: Callable[[User, S], None], thing: S, then: str) -> HttpResponse:
    try:
        delete(request.user, thing)
    except Conflict as conflict:
        messages.error(request, str(conflict))
        return redirect(thing)
    messages.success(request, f"Deleted “{thing}”.")
    return redirect(then)


def search_words(request: SignedInRequest) -> str:
    return request.GET.get("q", "").replace("\x00", "").strip()[:200]


def page_of(request: SignedInRequest, rows: QuerySet[Any], size: int) -> "Page[Any]":
    return Paginator(rows, size).get_page(request.GET.get("page"))
