"""A team as it stood when a run began."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from .fields import name_key
from .limits import MAX_MEMBERS
from .values import Value

TeamType = Literal["sequential", "concurrent", "group_chat", "selector", "handoff", "magentic"]

USER = "user"
ASK_USER = "ask_user"
DEFAULT_AUTO_RESPONSE = "Carry on with your best judgement."


class Member(Value):
    name: str = Field(min_length=1)
    id: str = ""
    """What routes and rules call this member: the name, unless given."""
    role: str = ""
    system_message: str = ""
    model: str = ""
    """Opaque to the engine; `Resources.model` turns it into a `Model` at each call."""
    kind: Literal["model", "github_copilot"] = "model"
    simulated: bool = False
    tools: tuple[str, ...] = ()
    asks_first: dict[str, bool] = {}
    """Tool name to whether it needs approval, where that differs from the tool's default."""
    routes_to: str | None = None
    file_holders: tuple[str, ...] = ()
    """Opaque to the engine: whose reference files this member may search."""

    @model_validator(mode="before")
    @classmethod
    def _name_is_the_default_id(cls, data: Any) -> Any:
        return {**data, "id": data.get("id") or data.get("name")} if isinstance(data, dict) else data


class Budgeted(Value):
    max_model_calls: int = Field(100, ge=1)
    max_cost: float | None = Field(None, gt=0)


class Team(Budgeted):
    kind: Literal["team"] = "team"
    name: str = "Team"
    team_type: TeamType
    members: tuple[Member, ...] = Field(min_length=1, max_length=MAX_MEMBERS)

    user_routes_to: str | None = None
    max_rounds: int | None = Field(None, ge=1)
    tool_agent_extra_turns: bool = False
    kept_rotation: tuple[str, ...] = ()
    """The rotation's ids, once a retry has taken up tool lists that might change it."""
    selector_max_history_messages: int = Field(10, ge=0)
    result_agent_id: str | None = None

    coordinator_agent_id: str | None = None
    handoff_rules: dict[str, tuple[str, ...]] = {}
    max_handoffs: int = Field(20, ge=0)

    max_stall_count: int = Field(5, ge=0)
    max_reset_count: int = Field(3, ge=0)
    max_round_count: int | None = Field(None, ge=1)
    enable_plan_review: bool = False
    auto_approve_plans: bool = False
    progress_ledger_retry_count: int = Field(3, ge=1)
    planning: Literal["quick", "thorough"] = "quick"
    max_parallel_workers: int = Field(4, ge=1)

    interaction_mode: Literal["supervised", "autonomous", "collaborative"] = "supervised"
    on_input_needed: Literal["wait", "auto_respond"] | None = None
    pause_between_turns: bool | None = None
    max_autonomous_responses: int = Field(3, ge=0)
    auto_response: str = DEFAULT_AUTO_RESPONSE

    @model_validator(mode="after")
    def _members_can_work_together(self) -> Self:
        if len({name_key(member.name) for member in self.members}) < len(self.members):
            raise ValueError("Two members have the same name. Rename one of them.")
        if self.team_type == "handoff" and any(member.kind == "github_copilot" for member in self.members):
            raise ValueError("A Handoff team cannot have GitHub Copilot agents. Remove them or change the type.")
        return self

    @property
    def simulated(self) -> bool:
        return any(member.simulated for member in self.members)

    def member(self, member_id: str | None) -> Member | None:
        return next((member for member in self.members if member.id == member_id), None)

    @property
    def auto_responds(self) -> bool:
        if self.on_input_needed:
            return self.on_input_needed == "auto_respond"
        return self.interaction_mode == "autonomous"

    @property
    def pauses(self) -> bool:
        if self.pause_between_turns is not None:
            return self.pause_between_turns
        return self.interaction_mode == "collaborative"

    @property
    def rotation(self) -> tuple[Member, ...]:
        """Who speaks in a Group Chat."""
        if self.kept_rotation:
            return tuple(member for member in self.members if member.id in self.kept_rotation)
        if not self.tool_agent_extra_turns:
            return self.members
        return self.members[:2] + tuple(member for member in self.members[2:] if set(member.tools) - {ASK_USER})

    @property
    def turns_per_message(self) -> int:
        """The exact count in a Group Chat, and the most in a Selector team."""
        if self.max_rounds:
            return self.max_rounds
        if self.team_type == "selector":
            return 3 * len(self.members)
        return len(self.rotation) * (2 if self.auto_responds or self.pauses else 1)

    @property
    def result_member(self) -> Member | None:
        """Result From, in the types that it applies to."""
        return self.member(self.result_agent_id) if self.team_type in ("sequential", "group_chat", "selector") else None

    @property
    def starting_member(self) -> Member:
        return self.member(self.coordinator_agent_id) or self.members[0]

    def reachable_from(self, sender: Member) -> tuple[Member, ...]:
        allowed = self.handoff_rules.get(sender.id)
        others = (member for member in self.members if member.id != sender.id)
        return tuple(member for member in others if allowed is None or member.id in allowed)

    def addressee(self, sender: Member) -> Member | None:
        """Whom a Sequential member writes for. None is the user."""
        if sender.routes_to == USER:
            return None
        following = self.members[self.members.index(sender) + 1 :]
        return self.member(sender.routes_to) or next(iter(following), None)
