import json
from collections.abc import Collection, Mapping
from typing import Any

from django import forms
from django.db import models
from django.http import QueryDict

from orchestration.models import Team
from orchestration.models.teams import CONTENT, POINTERS, SETTINGS, setting_default
from orchestration.web.forms import CarryingForm, switch, text_field

from .wording import AS_THE_MODE_SAYS, HELP, UNSET

SELECTS = {
    "planning": Team.PLANNING,
    "on_input_needed": (AS_THE_MODE_SAYS, *Team.ON_INPUT_NEEDED),
    "pause_between_turns": (AS_THE_MODE_SAYS, ("True", "On"), ("False", "Off")),
}
OVERRIDES = ("on_input_needed", "pause_between_turns", "max_autonomous_responses", "auto_response")


def _setting_field(name: str) -> forms.Field:
    column: Any = Team._meta.get_field(name)
    default = setting_default(name)
    label, help_text = column.verbose_name, HELP.get(name, "").format(default)
    if name in SELECTS:
        return forms.Field(label=label, help_text=help_text, required=False, widget=forms.Select(choices=SELECTS[name]))
    if name not in HELP:
        return text_field(label, widget=forms.HiddenInput)
    if isinstance(column, models.BooleanField):
        return switch(label, help_text)
    if isinstance(column, models.TextField):
        return text_field(label, help_text, forms.Textarea, rows=2, placeholder=default)
    # Not type="number", which sends nothing when what was typed is no number.
    return text_field(label, help_text, inputmode="decimal", placeholder=f"Default: {UNSET.get(name, default)}")


class TeamForm(CarryingForm):
    """Everything but the members. Where it points at one, it holds the key of that member's row."""

    name = text_field("Team name", placeholder="Such as Launch brief")
    description = text_field(
        "Description", "What the team is for. Programs that use it as a tool read this too.", forms.Textarea, rows=2
    )
    sample_tasks = text_field(
        "Sample tasks", "Offered as starters in a new chat. Put a blank line between two.", forms.Textarea, rows=3
    )
    shared = switch(
        "Share with everyone",
        "Everyone can chat with it, read it and duplicate it, with its members' instructions and reference files. "
        "Your conversations and its history stay private.",
    )
    published = switch("Publish as an MCP tool", "MCP clients with your token can call it.")

    def __init__(self, team: Team, posted: QueryDict | None = None) -> None:
        initial = {name: getattr(team, name) for name in (*CONTENT, "shared", "published", "revision")}
        initial["handoff_rules"] = json.dumps(team.handoff_rules)
        initial["sample_tasks"] = "\n\n".join(team.sample_tasks)
        super().__init__(posted, initial=initial)
        self.team = team
        self.fields.update({name: _setting_field(name) for name in SETTINGS})

    @property
    def overrides_mode(self) -> bool:
        return any(self.typed(name) not in (None, "") for name in OVERRIDES)

    def as_data(self, keys: Collection[str]) -> dict[str, Any]:
        """Rules about a row that has been removed, and so is not in `keys`, go with it."""
        values = {name: self.typed(name) for name in self.fields}
        data = {name: value for name, value in values.items() if value is not None}
        for name in data.keys() & {*SETTINGS, "revision"}:
            if isinstance(data[name], str) and not data[name].strip():
                data[name] = None
        data |= {name: str(values[name]) if str(values[name]) in keys else None for name in POINTERS}
        return data | {"handoff_rules": self._rules(keys), "sample_tasks": self._sample_tasks()}

    def _rules(self, keys: Collection[str]) -> Mapping[str, list[str]]:
        try:
            rules = json.loads(self.typed("handoff_rules"))
            return {key: [str(each) for each in to if str(each) in keys] for key, to in rules.items() if key in keys}
        except ValueError, TypeError, AttributeError:
            return {}

    def _sample_tasks(self) -> list[str]:
        typed = self.typed("sample_tasks") or ""
        # A task that came through the API may have blank lines of its own.
        if typed == self.initial["sample_tasks"]:
            return self.team.sample_tasks
        return [task.strip() for task in typed.split("\n\n") if task.strip()]
