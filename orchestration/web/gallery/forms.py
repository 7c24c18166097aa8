from collections.abc import Callable
from typing import Any

from django import forms
from django.db.models import QuerySet

from orchestration.models import LLMConfiguration, User
from orchestration.teams.files import read_upload
from orchestration.web.forms import ActionForm
from orchestration.web.knowledge_choices import offer_bases
from orchestration.web.requests import SignedInRequest


class ImportForm(ActionForm):
    file = forms.FileField(
        allow_empty_file=True,
        help_text="Drop it here or choose it: JSON or YAML, up to 5 MB.",
        widget=forms.FileInput({"accept": ".json,.yaml,.yml"}),
        error_messages={"required": "Choose a file to import."},
    )
    keep_open_gates = forms.BooleanField(
        label="Let tools run without asking where the file says so",
        required=False,
        help_text="Tick this only for a file that you trust. Otherwise tools that ask first go on asking.",
    )

    def __init__(self, request: SignedInRequest, label: str) -> None:
        super().__init__(*(request.POST, request.FILES) if request.method == "POST" else ())
        self.user, self.fields["file"].label = request.user, label

    def import_with[T](self, action: Callable[..., T]) -> T | None:
        trusted = self.typed("keep_open_gates")
        return self.attempt(lambda: action(self.user, read_upload(self.cleaned_data["file"]), keep_open_gates=trusted))


class PickForm(ActionForm):
    """For a team that is of no use without documents."""

    knowledge_base_ids = forms.Field(widget=forms.CheckboxSelectMultiple)

    def __init__(self, user: User) -> None:
        super().__init__()
        offer_bases(self, user)


class DescribeForm(ActionForm):
    description = forms.CharField(
        label="What should the team do?",
        required=False,
        help_text="Say what goes in, what should come out, and any members that you already have in mind.",
        widget=forms.Textarea(
            {
                "rows": 6,
                "autofocus": True,
                "required": True,
                "dir": "auto",
                "placeholder": "Check a grant application for weak evidence and wrong sums, then suggest a rewrite.",
            }
        ),
    )
    configuration = forms.ModelChoiceField(
        LLMConfiguration.objects.none(),
        label="Model",
        empty_label=None,
        help_text="It writes the draft, and the members start out on it.",
    )

    def __init__(self, data: Any, models: QuerySet[LLMConfiguration], **options: Any) -> None:
        super().__init__(data, **options)
        self.fields["configuration"].queryset = models  # type: ignore[attr-defined]
