from typing import Any

from django.db import models
from django.urls import reverse

from orchestration.engine import spec

from .agents import Agent
from .base import Shareable

SETTINGS = tuple(name for name in spec.Team.model_fields if name not in {"kind", "name", "members", "kept_rotation"})
POINTERS = ("user_routes_to", "coordinator_agent_id", "result_agent_id")
"""The settings that hold one member's agent id."""
CONTENT = ("name", "description", "sample_tasks", *SETTINGS)


def setting_default(name: str) -> Any:
    return spec.Team.model_fields[name].default


def _count(label: str) -> models.PositiveIntegerField[int | None, int | None]:
    return models.PositiveIntegerField(label, null=True, blank=True)


class Team(Shareable):
    """An empty setting takes its default from the engine's `spec.Team`."""

    TYPES = (
        ("sequential", "Sequential"),
        ("concurrent", "Concurrent"),
        ("group_chat", "Group Chat"),
        ("selector", "Group Chat Selector"),
        ("handoff", "Handoff"),
        ("magentic", "Magentic"),
    )
    PLANNING = (("quick", "Quick"), ("thorough", "Thorough"))
    MODES = (("supervised", "Supervised"), ("autonomous", "Autonomous"), ("collaborative", "Collaborative"))
    ON_INPUT_NEEDED = (("wait", "Wait"), ("auto_respond", "Auto Respond"))

    description = models.TextField("Description", blank=True)
    sample_tasks = models.JSONField("Sample tasks", default=list, blank=True)
    published = models.BooleanField("Publish as an MCP tool", default=False)
    team_type = models.CharField("Team Type", max_length=20, choices=TYPES, default="sequential")

    user_routes_to = models.BigIntegerField("User →", null=True, blank=True)
    max_rounds = _count("Max Rounds")
    tool_agent_extra_turns = models.BooleanField("Tool Agent Extra Turns", default=False)
    selector_max_history_messages = _count("Selector Max History Messages")
    result_agent_id = models.BigIntegerField("Result From", null=True, blank=True)

    coordinator_agent_id = models.BigIntegerField("User → (starting member)", null=True, blank=True)
    handoff_rules = models.JSONField("Agent → (handoff rules)", default=dict, blank=True)
    max_handoffs = _count("Max Handoffs")

    max_stall_count = _count("Max Stall Count")
    max_reset_count = _count("Max Reset Count")
    max_round_count = _count("Max Round Count")
    enable_plan_review = models.BooleanField("Plan Review", default=False)
    auto_approve_plans = models.BooleanField("Auto-approve Plans", default=False)
    progress_ledger_retry_count = _count("Ledger Attempts")
    planning = models.CharField("Planning", max_length=20, choices=PLANNING, default="quick")
    max_parallel_workers = _count("Max Parallel Workers")

    interaction_mode = models.CharField("Interaction Mode", max_length=20, choices=MODES, default="supervised")
    on_input_needed = models.CharField("When the Team Needs You", max_length=20, choices=ON_INPUT_NEEDED, blank=True)
    pause_between_turns = models.BooleanField("Pause Between Turns", null=True, blank=True)
    max_autonomous_responses = _count("Max Autonomous Responses")
    auto_response = models.TextField("Automatic Response", blank=True)
    max_model_calls = _count("Max Model Calls")
    max_cost = models.FloatField("Max Cost", null=True, blank=True)

    has_reference_files = models.BooleanField(default=False, editable=False)
    revision = models.PositiveIntegerField(default=0, editable=False, help_text="Goes up at each save.")

    def get_absolute_url(self) -> str:
        return reverse("teams:edit", args=[self.pk])

    def roster(self) -> list[Membership]:
        """The memberships in order, with their agents. No query after `prefetch_related("memberships")`."""
        return list(self.memberships.all())

    def content(self) -> dict[str, Any]:
        """What a copy or a version of this team keeps, in the API's field names, with each member's `agent` in full."""
        members = [{**membership.content(), "agent": membership.agent.content()} for membership in self.roster()]
        return {**{name: getattr(self, name) for name in CONTENT}, "members": members}

    def to_spec(self) -> spec.Team:
        return self.spec_with([membership.as_member() for membership in self.roster()])

    def spec_with(self, members: list[spec.Member]) -> spec.Team:
        if self.has_reference_files:
            holder = f"team:{self.pk}"
            members = [each.model_copy(update={"file_holders": (*each.file_holders, holder)}) for each in members]
        return spec.Team(name=self.name, members=tuple(members), **self.spec_settings())

    def spec_settings(self) -> dict[str, Any]:
        values: dict[str, Any] = {name: value for name in SETTINGS if (value := getattr(self, name)) not in (None, "")}
        for name in values.keys() & POINTERS:
            values[name] = str(values[name])
        values["handoff_rules"] = {str(sender): [str(to) for to in ids] for sender, ids in self.handoff_rules.items()}
        return values


class WithAgents(models.Manager["Membership"]):
    def get_queryset(self) -> models.QuerySet[Membership]:
        return super().get_queryset().select_related("agent__llm_configuration")


class Membership(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="memberships")
    position = models.PositiveSmallIntegerField()
    role = models.TextField("Role", blank=True)
    routes_to = models.CharField("Agent →", max_length=20, blank=True)

    objects = WithAgents()

    class Meta:
        ordering = ("position",)
        constraints = (models.UniqueConstraint(fields=("team", "agent"), name="one_membership_per_agent"),)

    def __str__(self) -> str:
        return f"{self.agent} in {self.team}"

    def as_member(self) -> spec.Member:
        return self.agent.as_member(self.role, self.routes_to or None)

    def content(self) -> dict[str, Any]:
        routes_to = int(self.routes_to) if self.routes_to.isdigit() else self.routes_to or None
        return {"agent_id": self.agent_id, "role": self.role, "routes_to": routes_to}
