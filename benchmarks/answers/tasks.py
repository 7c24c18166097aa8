"""The tasks, which are data: `tuning.yaml` to work on prompts with, and `held-out.yaml` to report on."""

from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict

SETS = ("tuning", "held-out")
Kind = Literal[
    "fact", "joined", "chain", "tool", "attachment", "follow-up", "hand-off", "draft", "greeting", "unanswerable"
]
Pattern = int | float | str
"""A number, which matches however it is written, or a regular expression, which ignores case."""


class _Data(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Member(_Data):
    name: str
    role: str
    system: str
    tools: list[Literal["calculator"]] = []


class Team(_Data):
    lead: Member
    """Leads a Magentic team and starts a Handoff one. It holds no facts."""
    workers: list[Member]


class Task(_Data):
    name: str
    kind: Kind
    team: Team
    messages: list[str]
    """Only the answer to the last is checked."""
    files: dict[str, str | bytes] = {}
    """Attached to the first message."""
    knowledge: dict[str, str] = {}
    """The documents of a knowledge base that the team is given."""
    required: list[Pattern] = []
    forbidden: list[Pattern] = []
    reference: str
    """A right answer, with which the tests check the patterns."""
    selector: bool = True
    handoff: bool = False
    """Whether one specialist can answer it."""


def load(name: str) -> list[Task]:
    data = yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_text(encoding="utf-8"))
    return [Task(**task | {"team": data["teams"][task["team"]]}) for task in data["tasks"]]
