from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import forms
from django.http import QueryDict

from orchestration.engine.spec import ASK_USER
from orchestration.models import Agent, User
from orchestration.runtime.resources.tool_catalogue import ToolChoice, available_tools
from orchestration.teams.inputs import AgentInput
from orchestration.web.conflicts import Stored, by_name
from orchestration.web.forms import EditForm
from orchestration.web.knowledge_choices import offer_bases
from orchestration.web.model_choices import model_choices, preselected_model

GATES = {"free": "Runs freely", "ask": "Asks first"}


@dataclass(frozen=True)
class ToolRow:
    tool: ToolChoice
    chosen: bool
    asks_first: bool


class AgentForm(EditForm):
    schema, exclude = AgentInput, ("asks_first", "revision")
    widgets = {
        "kind": forms.RadioSelect(choices=Agent.KINDS),
        "default_role": forms.Textarea({"rows": 2}),
        "system_message": forms.Textarea({"rows": 8}),
        "llm_configuration_id": forms.Select(),
        "tools": forms.SelectMultiple(),
        "knowledge_base_ids": forms.CheckboxSelectMultiple(),
    }
    placeholders = {
        "name": "Such as Researcher",
        "default_role": "Such as: finds the facts that a question needs, and says where each one came from.",
    }

    def __init__(self, user: User, agent: Agent | None, posted: QueryDict | None = None) -> None:
        self.agent, self.models = agent or Agent(), model_choices(user)
        initial = {} if agent else {"llm_configuration_id": preselected_model(user, self.models)}
        super().__init__(posted, instance=self.agent, initial=initial)
        self.choose_from("llm_configuration_id", [*self.models.items(), ("", "None")])
        offer_bases(self, user)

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
        stored = {"tools": Stored("Tools", [name for name in labels if name in self.agent.tools], by_name(labels))}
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

    def values(self) -> dict[str, Any]:
        gates = {
            row.tool.name: row.asks_first
            for row in self.tool_rows()
            if row.chosen and (row.asks_first != row.tool.asks_first or row.tool.name in self.agent.asks_first)
        }
        return super().values() | {"asks_first": gates, "revision": self.agent.revision}
