"""The diagram, the call range and the team check for a team that may be neither saved nor valid."""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError

from orchestration.editing.inputs import given, parse
from orchestration.engine import spec
from orchestration.engine.limits import MAX_MEMBERS
from orchestration.engine.patterns import pattern_of
from orchestration.engine.patterns.base import CallRange, Finding
from orchestration.engine.spec.settings import POINTERS
from orchestration.models import Team
from orchestration.teams.check import check_team
from orchestration.teams.inputs import TeamSettings

from .editor import Editor
from .rows import Row

RULES = (*POINTERS, "handoff_rules")


@dataclass(frozen=True)
class Preview:
    team: spec.Team
    calls: CallRange
    findings: list[Finding]


def preview_of(team: spec.Team) -> Preview:
    return Preview(team, pattern_of(team).call_range(team), check_team(team))


def preview_of_form(editor: Editor) -> Preview | None:
    if not editor.members:
        return None
    data = editor.as_data()
    team = Team(**_valid_settings(data), **{name: data[name] for name in RULES})
    members = tuple(_member(editor, row, at) for at, row in enumerate(editor.members[:MAX_MEMBERS], 1))
    # Unchecked, so that a fault such as two members of one name is a finding beside the diagram.
    return preview_of(spec.Team.model_construct(members=members, **team.spec_settings()))


def _valid_settings(data: dict[str, Any]) -> dict[str, Any]:
    """One that is half typed counts as empty."""
    settings = {name: value for name, value in data.items() if name in TeamSettings.model_fields and name not in RULES}
    try:
        return given(parse(TeamSettings, settings))
    except ValidationError as error:
        return _valid_settings({name: value for name, value in settings.items() if name not in error.message_dict})


def _member(editor: Editor, row: Row, position: int) -> spec.Member:
    return spec.Member.model_validate(
        {
            "id": row.key,
            "name": row.name.strip()[:200] or f"Member {position}",
            "role": row.role.strip() or (row.agent.default_role if row.agent else ""),
            "model": row.model if row.model in editor.models else "",
            "kind": row.agent.kind if row.agent else "model",
            "tools": row.tools,
            "routes_to": row.routes_to or None,
        }
    )
