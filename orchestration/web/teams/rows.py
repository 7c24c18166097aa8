"""A member's row in the team form: a saved agent, or one that is created when the team is saved."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, Self

from django.http import QueryDict

from orchestration.actions.team_drafts import AgentDraft
from orchestration.models import Agent, User
from orchestration.web.forms import unix_lines

TYPED = ("name", "role", "system_message", "model", "routes_to", "agent_digest", "default_role_digest")


def _digest(*texts: str) -> str:
    return hashlib.sha256(json.dumps([unix_lines(text) for text in texts]).encode()).hexdigest()[:16]


@dataclass
class Row:
    key: str
    """The agent's id, or `new-` and a number."""
    name: str = ""
    role: str = ""
    system_message: str = ""
    model: str = ""
    tools: list[str] = field(default_factory=list)
    routes_to: str = ""
    only_here: bool = False
    agent_digest: str = ""
    """Of the agent as the row first showed it. It tells an edit in this row from one made elsewhere."""
    default_role_digest: str = ""
    agent: Agent | None = None
    locked: bool = False
    """Someone else's agent: only its Role in this team can change."""
    other_teams: int = 0
    errors: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_agent(cls, agent: Agent, role: str = "", routes_to: str = "") -> Self:
        model = str(agent.llm_configuration_id or "")
        row = cls(str(agent.pk), agent.name, role or agent.default_role, agent.system_message, model, agent.tools)
        row.agent, row.routes_to, row.agent_digest = agent, routes_to, row.digest()
        row.default_role_digest = "" if role == agent.default_role != "" else _digest(agent.default_role)
        return row

    @classmethod
    def posted(cls, key: str, post: QueryDict) -> Self:
        typed: dict[str, Any] = {name: unix_lines(post.get(f"{key}-{name}", "")) for name in TYPED}
        return cls(key, tools=post.get(f"{key}-tools", "").split(), only_here=f"{key}-only_here" in post, **typed)

    def digest(self) -> str:
        return _digest(self.name, self.system_message, self.model, *sorted(self.tools))

    def belongs_to(self, user: User) -> bool:
        return self.agent is None or self.agent.owner_id == user.pk

    @property
    def blank(self) -> bool:
        return not (self.agent or self.tools or (self.name + self.role + self.system_message).strip())

    @property
    def edited(self) -> bool:
        return not self.locked and self.digest() != self.agent_digest

    def catch_up(self) -> bool:
        """Whether the agent was edited both here and elsewhere. After that is shown, saving again replaces it."""
        if not (self.agent and self.edited) or self.only_here:
            return False
        shown, self.agent_digest = self.agent_digest, Row.of_agent(self.agent).digest()
        return shown != self.agent_digest

    def as_draft(self) -> AgentDraft | None:
        changes = {
            "name": self.name,
            "system_message": self.system_message,
            "llm_configuration_id": self.model or None,
            "tools": self.tools,
        }
        if self.agent is None:
            return AgentDraft(changes | {"default_role": self.role})
        if self.only_here:
            return AgentDraft(changes, self.agent, as_copy=True)
        return AgentDraft(changes | {"revision": self.agent.revision}, self.agent) if self.edited else None

    def as_member(self, keys: set[str]) -> dict[str, Any]:
        inherited = self.agent is None or _digest(self.role) == self.default_role_digest
        routes_to = self.routes_to if self.routes_to in keys or self.routes_to == "user" else None
        return {"agent_id": self.key, "role": "" if inherited else self.role, "routes_to": routes_to}
