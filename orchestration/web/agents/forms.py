from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import forms
from django.http import QueryDict

from orchestration.engine.spec import ASK_USER
from orchestration.models import Agent, User
from orchestration.queries.tools import ToolChoice, available_tools
from orchestration.web.conflicts import Stored, by_name
from orchestration.web.forms import EditForm, switch, text_field
from orchestration.web.model_choices import model_choices, preselected_model

TEXTS = ("name", "kind", "default_role", "system_message")
GATES = {"free": "Runs freely", "ask": "Asks first"}


@dataclass(frozen=True)
class ToolRow:
    tool: ToolChoice
    chosen: bool
    asks_first: bool


class AgentForm(EditForm):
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
        initial = shown.content() | {"shared": shown.shared}
        if agent is None:
            initial["llm_configuration_id"] = preselected_model(user, models)
        super().__init__(posted, initial=initial)
        self.agent, self.exists = shown, agent is not None
        self.has_models = bool(models)
        select: Any = self.fields["llm_configuration_id"].widget
        select.choices = [*models.items(), ("", "None")]

    @cached_property
    def _tools(self) -> list[ToolChoice]:
        tools = {tool.name: tool for tool in available_tools()}
        for name in self.agent.tools:
            tools.setdefault(
                name, ToolChoice(name, name, "", "No longer offered", True, "Its server no longer lists it.")
            )
        return list(tools.values())

    def stored_fields(self) -> dict[str, Stored]:
        labels = {tool.name: tool.label for tool in self._tools}
        stored = {
            "kind": Stored("Kind", self.agent.kind, by_name(dict(Agent.KINDS))),
            "tools": Stored("Tools", [name for name in labels if name in self.agent.tools], by_name(labels)),
        }
        for tool in self._tools:
            if tool.name != ASK_USER:
                gate = "ask" if self.agent.asks_first.get(tool.name, tool.asks_first) else "free"
                stored[f"gate-{tool.name}"] = Stored(f"Approval for {tool.label}", gate, by_name(GATES))
        return super().stored_fields() | stored

    def tool_rows(self) -> list[ToolRow]:
        chosen = set(self.typed("tools"))
        return [ToolRow(tool, tool.name in chosen, self._asks_first(tool)) for tool in self._tools]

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
            "llm_configuration_id": self.typed("llm_configuration_id") or None,
            "revision": self.agent.revision,
            **{name: self.typed(name) for name in ("tools", "shared")},
            "asks_first": gates,
        }
