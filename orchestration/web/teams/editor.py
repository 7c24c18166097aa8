"""The team form with its member rows, as saved, as posted or as drafted."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from django.core.exceptions import ValidationError
from django.http import QueryDict

from orchestration import access
from orchestration.actions.errors import Conflict
from orchestration.actions.team_drafts import save_team_with_agents
from orchestration.models import Team, User
from orchestration.models.teams import CONTENT, POINTERS
from orchestration.queries.agents import team_counts
from orchestration.web.model_choices import model_choices, preselected_model

from .forms import TeamForm
from .rows import Row

ROW_FIELDS = {"agent_id": "name", "default_role": "role", "llm_configuration_id": "model"}


@dataclass
class Editor:
    user: User
    team: Team | None
    form: TeamForm
    rows: list[Row]
    unsaved: bool = False
    conflict: str = ""
    members_error: str = ""

    def __post_init__(self) -> None:
        counts = team_counts((row.agent.pk for row in self.rows if row.agent), but=self.team)
        for row in self.rows:
            row.locked = not row.belongs_to(self.user)
            row.other_teams = counts[row.agent.pk] if row.agent else 0

    @classmethod
    def saved(cls, user: User, team: Team) -> Self:
        rows = [Row.of_agent(each.agent, each.role, each.routes_to) for each in team.roster()]
        return cls(user, team, TeamForm(team), rows)

    @classmethod
    def posted(cls, user: User, team: Team | None, post: QueryDict) -> Self:
        """A row whose agent has been deleted or unshared meanwhile becomes a new agent, so that its text is kept."""
        rows = [Row.posted(key, post) for key in dict.fromkeys(post.getlist("member"))]
        ids = [row.key for row in rows if row.key.isdecimal() and len(row.key) < 19]
        agents = {str(agent.pk): agent for agent in access.agents(user).filter(pk__in=ids)}
        for row in rows:
            row.agent = agents.get(row.key)
        return cls(user, team, TeamForm(team or Team(), post), rows, unsaved=True)

    @classmethod
    def drafted(cls, user: User, draft: Mapping[str, Any]) -> Self:
        """`draft` has the API's fields, but its members are whole agents, which rules call by `key` or else by name."""
        members = draft["members"]
        keys = {str(each.get("key") or each.get("name") or at): f"new-{at}" for at, each in enumerate(members)}
        keys.setdefault("user", "user")
        team = Team(**{name: draft[name] for name in CONTENT if draft.get(name) is not None})
        for name in POINTERS:
            setattr(team, name, keys.get(str(draft.get(name) or "")))
        team.handoff_rules = {keys.get(key): [keys.get(each) for each in to] for key, to in team.handoff_rules.items()}
        editor = cls(user, None, TeamForm(team), [], unsaved=bool(team.name))
        for at, each in enumerate(members):
            texts: dict[str, Any] = {name: each.get(name) or "" for name in ("name", "role", "system_message")}
            model = str(each.get("llm_configuration_id") or editor.blank_row.model)
            routes_to = keys.get(str(each.get("routes_to") or ""), "")
            editor.rows.append(Row(f"new-{at}", model=model, tools=each.get("tools", []), routes_to=routes_to, **texts))
        return editor

    @cached_property
    def models(self) -> dict[str, str]:
        return model_choices(self.user)

    @cached_property
    def blank_row(self) -> Row:
        return Row("__key__", model=preselected_model(self.user, self.models))

    @property
    def members(self) -> list[Row]:
        return [row for row in self.rows if not row.blank]

    def as_data(self) -> dict[str, Any]:
        keys = {row.key for row in self.members}
        return self.form.as_data(keys) | {"members": [row.as_member(keys) for row in self.members]}

    def save(self) -> Team | None:
        """None when it is refused, and the form then shows why."""
        try:
            self._check_nothing_changed_elsewhere()
            drafts = {row.key: draft for row in self.members if (draft := row.as_draft())}
            return save_team_with_agents(self.user, self.as_data(), drafts, self.team)
        except ValidationError as error:
            self._show(error)
        except Conflict as conflict:
            self.conflict = str(conflict)
        return None

    def _check_nothing_changed_elsewhere(self) -> None:
        changed = [f"the agent “{row.agent}”" for row in self.members if row.catch_up()]
        if self.team and self.form.typed("revision") != str(self.team.revision):
            self.form.catch_up(self.team.revision)
            changed.insert(0, "this team")
        if changed:
            raise Conflict(f"Since you opened this page, {' and '.join(changed)} changed somewhere else.")

    def _show(self, error: ValidationError) -> None:
        for path, (message, *_) in error.message_dict.items():
            match path.split("."):
                case ["members", position, name, *_]:
                    self.members[int(position)].errors[ROW_FIELDS.get(name, name)] = message
                case ["members", *_]:
                    self.members_error = message
                case _:
                    self.form.show(ValidationError({path: message}))
