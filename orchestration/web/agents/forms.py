from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import QueryDict

from orchestration.models import Agent, User
from orchestration.queries.tools import ToolChoice, available_tools
from orchestration.web.forms import CarryingForm, switch, text_field
from orchestration.web.model_choices import model_choices, preselected_model

TEXTS = ("name", "kind", "default_role", "system_message")


@dataclass(frozen=True)
class ToolRow:
    tool: ToolChoice
    chosen: bool
    asks_first: bool


class AgentForm(CarryingForm):
    name = text_field("Name", "What its teammates call it.", placeholder="Such as Researcher")
    kind = text_field("Kind")
    default_role = text_field(
        "Default Role",
        "What it is best at, in a sentence. Teammates, coordinators and leads choose by it; a team can replace it.",
        forms.Textarea,
        rows=2,
        placeholder="Such as: finds the facts that a question needs, and says where each one came from.",
    )
    system_message = text_field(
        "System message", "Its own instructions: how to work, and what a good reply looks like.", forms.Textarea, rows=8
    )
    llm_configuration_id = text_field("Model", widget=forms.Select)
    tools = text_field("Tools", widget=forms.SelectMultiple)
    shared = switch(
        "Share with everyone",
        "Everyone can read it and add it to their teams; only you can change it. "
        "If you stop sharing, their teams keep a copy.",
    )

    def __init__(self, user: User, agent: Agent | None, posted: QueryDict | None = None) -> None:
        models = model_choices(user)
        shown = agent or Agent()
        initial = shown.content() | {"shared": shown.shared, "revision": shown.revision}
        if agent is None:
            initial["llm_configuration_id"] = preselected_model(user, models)
        super().__init__(posted, initial=initial)
        self.agent = shown
        self.has_models = bool(models)
        select: Any = self.fields["llm_configuration_id"].widget
        select.choices = [*models.items(), ("", "None")]

    def tool_rows(self) -> list[ToolRow]:
        tools = {tool.name: tool for tool in available_tools()}
        for name in self.agent.tools:
            tools.setdefault(
                name, ToolChoice(name, name, "", "No longer offered", True, "Its server no longer lists it.")
            )
        chosen = set(self.typed("tools"))
        return [ToolRow(tool, tool.name in chosen, self._asks_first(tool)) for tool in tools.values()]

    def _asks_first(self, tool: ToolChoice) -> bool:
        posted = self.data.get(f"gate-{tool.name}")
        return posted == "ask" if posted else self.agent.asks_first.get(tool.name, tool.asks_first)

    def as_data(self) -> dict[str, Any]:
        gates = {
            row.tool.name: row.asks_first
            for row in self.tool_rows()
            if row.chosen and (row.asks_first != row.tool.asks_first or row.tool.name in self.agent.asks_first)
        }
        return {
            **{name: self.typed(name) or "" for name in TEXTS},
            **{name: self.typed(name) or None for name in ("llm_configuration_id", "revision")},
            **{name: self.typed(name) for name in ("tools", "shared")},
            "asks_first": gates,
        }
