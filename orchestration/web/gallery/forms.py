from typing import Any

from django import forms
from django.db.models import QuerySet

from orchestration.models import LLMConfiguration


class ImportForm(forms.Form):
    file = forms.FileField(
        label="Team file",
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


class DescribeForm(forms.Form):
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
