"""The admin's page for search by meaning."""

from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.views.decorators.cache import never_cache

from orchestration import access
from orchestration.adapters.providers.presets import REHEARSAL
from orchestration.knowledge.embeddings import EmbeddingInput, read_embeddings, save_embeddings
from orchestration.models import EmbeddingService
from orchestration.runtime.knowledge.embeddings import in_force
from orchestration.web.forms import LITERAL, EditForm
from orchestration.web.pages import form_page, saved
from orchestration.web.requests import SignedInRequest


class EmbeddingForm(EditForm):
    schema = EmbeddingInput
    widgets = {
        "kind": forms.RadioSelect(choices=EmbeddingService.KINDS),
        "folder": forms.TextInput({**LITERAL, "class": "mono"}),
        "llm_configuration_id": forms.Select(),
        "model": forms.TextInput({**LITERAL, "class": "mono"}),
    }


@never_cache
def edit(request: SignedInRequest) -> HttpResponse:
    form = EmbeddingForm(request.POST or None, instance=read_embeddings(request.user))
    real = access.configurations(request.user).exclude(provider=REHEARSAL).order_by("name")
    providers = [(each.pk, f"{each} ({urlsplit(each.base_url).hostname})") for each in real]
    form.choose_from("llm_configuration_id", [("", "Choose one"), *providers])
    if form.attempt(lambda: save_embeddings(request.user, form.values())):
        messages.success(request, "Saved.")
        return saved(request, request.path)
    return form_page(request, "knowledge/embeddings.html", form, problem=in_force().problem)
