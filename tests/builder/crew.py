"""Short ways to make agents and teams through the actions."""

import pytest
from django.core.exceptions import ValidationError

from orchestration.teams.agents import save_agent
from orchestration.teams.teams import save_team


def agents(user, *names, **fields):
    return [save_agent(user, {"name": name, **fields}) for name in names]


def seats(*members):
    return [{"agent_id": agent.pk} for agent in members]


def team_of(user, *members, **fields):
    return save_team(user, {"name": "Crew", "members": seats(*members), **fields})


def names(team):
    return [member.name for member in team.to_spec().members]


def faults(action, *arguments, **fields):
    with pytest.raises(ValidationError) as refusal:
        action(*arguments, **fields)
    return {field: " ".join(messages) for field, messages in refusal.value.message_dict.items()}
