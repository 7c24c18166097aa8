"""Version 1 of the team file. Members are known by name, and nothing in it is a key, an id or an address."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from orchestration.engine import spec
from orchestration.engine.fields import Name, OneOrMore, Text, ZeroOrMore, name_key
from orchestration.engine.limits import MAX_MEMBERS

from .errors import FileError
from .fields import Part, checked

FORMAT = "teamsite.team"
VERSION = 1

FileNames = Annotated[list[Text], Field(max_length=100, exclude_if=lambda names: not names)]
"""A file holds no reference files, only their names, so that an import can say what is missing."""


class ModelHint(Part):
    """What the member ran on where the file was made."""

    configuration: Text = ""
    model: Text = ""


class MemberEntry(Part):
    name: Name
    kind: Literal["model", "github_copilot"] = "model"
    default_role: Text = ""
    role: Text = ""
    system_message: Text = ""
    llm: ModelHint | None = None
    tools: list[Name] = Field([], max_length=1000)
    asks_first: dict[Name, bool] = Field({}, max_length=1000)
    reference_files: FileNames = []
    routes_to: Name | None = None
    """Exactly "user" is the person. Names match in any case, so a member of that name is written "User"."""

    def addressee(self, id_of: Callable[[str], Any]) -> Any:
        return id_of(self.routes_to) if self.routes_to and self.routes_to != spec.USER else self.routes_to


class Settings(Part):
    user_routes_to: Name | None = None
    max_rounds: OneOrMore | None = None
    tool_agent_extra_turns: bool = False
    selector_max_history_messages: ZeroOrMore | None = None
    result_from: Name | None = Field(None, exclude_if=lambda name: name is None)
    """Written only when set, so that release 0.1.0 can still open the file."""
    starting_member: Name | None = None
    handoff_rules: dict[Name, Annotated[list[Name], Field(max_length=MAX_MEMBERS)]] = Field({}, max_length=MAX_MEMBERS)
    max_handoffs: ZeroOrMore | None = None
    max_stall_count: ZeroOrMore | None = None
    max_reset_count: ZeroOrMore | None = None
    max_round_count: OneOrMore | None = None
    enable_plan_review: bool = False
    auto_approve_plans: bool = False
    progress_ledger_retry_count: OneOrMore | None = None
    planning: Literal["quick", "thorough"] = "quick"
    max_parallel_workers: OneOrMore | None = None
    interaction_mode: Literal["supervised", "autonomous", "collaborative"] = "supervised"
    on_input_needed: Literal["wait", "auto_respond"] | None = None
    pause_between_turns: bool | None = None
    max_autonomous_responses: ZeroOrMore | None = None
    auto_response: Text = ""
    max_model_calls: OneOrMore | None = None
    max_cost: float | None = Field(None, gt=0)

    def by_id(self, id_of: Callable[[str], Any]) -> dict[str, Any]:
        """The team's own fields, with each member's name turned into an id."""
        return {
            **self.model_dump(exclude={"result_from", "starting_member"}),
            "user_routes_to": self.user_routes_to and id_of(self.user_routes_to),
            "result_agent_id": self.result_from and id_of(self.result_from),
            "coordinator_agent_id": self.starting_member and id_of(self.starting_member),
            "handoff_rules": {
                str(id_of(name)): [id_of(to) for to in names] for name, names in self.handoff_rules.items()
            },
        }


class TeamEntry(Part):
    """A team, alone in a team file or as part of a larger one."""

    name: Name
    description: Text = ""
    team_type: spec.TeamType
    sample_tasks: list[Text] = Field([], max_length=100)
    reference_files: FileNames = []
    members: list[MemberEntry] = Field(min_length=1, max_length=MAX_MEMBERS)
    settings: Settings = Field(default_factory=Settings)

    @model_validator(mode="after")
    def _members_fit(self) -> Self:
        names: set[str] = set()
        for index, member in enumerate(self.members):
            if name_key(member.name) in names:
                raise ValueError(f"members[{index}].name: two members are called “{member.name}”. Rename one")
            if self.team_type == "handoff" and member.kind == "github_copilot":
                raise ValueError(f"members[{index}].kind: a Handoff team cannot have GitHub Copilot agents")
            names.add(name_key(member.name))
        for place, name in self._references():
            if name and name_key(name) not in names:
                raise ValueError(f"{place}: no member is called “{name}”")
        return self

    def _references(self) -> Iterator[tuple[str, str | None]]:
        yield "settings.user_routes_to", self.settings.user_routes_to
        yield "settings.result_from", self.settings.result_from
        yield "settings.starting_member", self.settings.starting_member
        for sender, receivers in self.settings.handoff_rules.items():
            yield from (("settings.handoff_rules", name) for name in (sender, *receivers))
        for index, member in enumerate(self.members):
            if member.routes_to != spec.USER:
                yield f"members[{index}].routes_to", member.routes_to

    def position(self, name: str) -> int:
        return [name_key(member.name) for member in self.members].index(name_key(name))

    def to_spec(self, model_of: Callable[[MemberEntry], str] = lambda member: "") -> spec.Team:
        """The team as the engine takes it, without a database. `model_of` gives each `Member.model`."""

        def id_of(name: str) -> str:
            return str(self.position(name) + 1)

        members = tuple(
            spec.Member(
                id=id_of(member.name),
                role=member.role or member.default_role,
                model=model_of(member),
                routes_to=member.addressee(id_of),
                **member.model_dump(include={"name", "kind", "system_message", "tools", "asks_first"}),
            )
            for member in self.members
        )
        given = {name: value for name, value in self.settings.by_id(id_of).items() if value not in (None, "")}
        return spec.Team(name=self.name, team_type=self.team_type, members=members, **given)

    def as_file(self) -> dict[str, Any]:
        return {"format": FORMAT, "version": VERSION, **self.model_dump()}


@dataclass(frozen=True)
class Reading:
    team: TeamEntry
    notes: list[str] = field(default_factory=list)
    """What the file held that the team does not."""
    others: list[TeamEntry] = field(default_factory=list)
    """The further teams of a gallery."""


def without_header(document: dict[str, Any], expected: str, newest: int) -> dict[str, Any]:
    """The rest of a document, once its `format` and `version` show that we can read it."""
    if document.get("format") != expected:
        raise FileError(f"format: this should be “{expected}”. Is this the right file?")
    version = document.get("version")
    if not any(version in (known, str(known), f"{known}.0") for known in range(1, newest + 1)):
        raise FileError(f"version: this should be {newest}. Upgrade Teamsite to open a file of a later version.")
    return {name: value for name, value in document.items() if name not in ("format", "version")}


def read_own(document: dict[str, Any]) -> TeamEntry:
    return checked(TeamEntry, without_header(document, FORMAT, VERSION))
