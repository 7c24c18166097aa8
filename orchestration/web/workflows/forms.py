from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from orchestration.models.workflows import SPARE_MODEL_CALLS


class WorkflowForm(forms.Form):
    """It only carries what was typed: the action does the checking."""

    name = forms.CharField(
        label="Name", required=False, widget=forms.TextInput({"dir": "auto", "placeholder": "Review and launch"})
    )
    description = forms.CharField(
        label="Description",
        required=False,
        widget=forms.Textarea({"rows": 2, "dir": "auto"}),
        help_text="What it is for. An MCP client reads this to decide when to call it.",
    )
    max_model_calls = forms.CharField(
        label="Max Model Calls",
        required=False,
        empty_value=None,
        widget=forms.TextInput({"inputmode": "numeric"}),
        help_text=f"For the whole run. Empty means its teams’ own budgets added up, plus {SPARE_MODEL_CALLS}.",
    )
    max_cost = forms.CharField(
        label="Max Cost",
        required=False,
        empty_value=None,
        widget=forms.TextInput({"inputmode": "decimal"}),
        help_text="In US dollars, for the whole run. Empty means no limit.",
    )
    shared = forms.BooleanField(
        label="Share with everyone",
        required=False,
        help_text="Others can run, copy and export it, along with the teams and agents in it. Only you can change it.",
    )
    published = forms.BooleanField(
        label="Publish as an MCP tool", required=False, help_text="MCP clients with your token can call it."
    )
    nodes = forms.JSONField(required=False, widget=forms.HiddenInput)
    revision = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.node_errors: list[dict[str, object]] = []

    def clean_nodes(self) -> object:
        return self.cleaned_data["nodes"] or []

    def show(self, refusal: ValidationError) -> None:
        """A fault in one node, such as `nodes.2.team_id`, is shown on that node's card."""
        for place, messages in refusal.message_dict.items():
            field, _, rest = place.partition(".")
            if rest:
                self.node_errors.append({"position": int(rest.partition(".")[0]), "text": describe(place, messages)})
            else:
                self.add_error(field if field in self.fields and field != "nodes" else None, ValidationError(messages))


def describe(place: str, messages: list[str]) -> str:
    """Says which field a message is about, where the message does not."""
    text = " ".join(messages)
    match place.split("."):
        case ["nodes", _, "options", position, "label"]:
            return f"Option {int(position) + 1}’s label: {text}"
        case ["nodes", _, *_, field] if not text.startswith("“"):
            return f"{field.capitalize()}: {text}"
    return text
