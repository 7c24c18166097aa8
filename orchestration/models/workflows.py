from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.urls import reverse

from orchestration.engine import spec, workflow_spec

from .agents import Agent
from .base import Shareable
from .configurations import LLMConfiguration
from .teams import Team

SPARE_MODEL_CALLS = 100


class Workflow(Shareable):
    description = models.TextField("Description", blank=True, max_length=5000)
    published = models.BooleanField("Publish as an MCP tool", default=False)
    max_model_calls = models.PositiveIntegerField("Max Model Calls", null=True, blank=True)
    max_cost = models.FloatField("Max Cost", null=True, blank=True)
    version = models.PositiveIntegerField(default=0, editable=False, help_text="Goes up at each save.")

    def get_absolute_url(self) -> str:
        return reverse("workflows:edit", args=[self.pk])

    def to_spec(self) -> workflow_spec.Workflow:
        """Raises `ValidationError` while a node's team or agent is no longer shared with the workflow's owner."""
        nodes = [node.to_spec() for node in self.usable_nodes()]
        # By default a team's own budget is what stops it, not the total.
        calls = sum(node.team.max_model_calls for node in nodes if isinstance(node, workflow_spec.TeamNode))
        return workflow_spec.Workflow(
            name=self.name,
            nodes=tuple(nodes),
            max_model_calls=self.max_model_calls or calls + SPARE_MODEL_CALLS,
            max_cost=self.max_cost,
        )

    def usable_nodes(self) -> list["WorkflowNode"]:
        """With everything that they run, in a number of queries that does not grow with the workflow."""
        found = self.nodes.select_related("agent__llm_configuration", "judge")
        nodes = list(found.prefetch_related("team__memberships__agent__llm_configuration"))
        for node in nodes:
            if (used := node.team or node.agent) and not used.shared and used.owner_id != self.owner_id:
                raise ValidationError(
                    f"The {node.kind} that “{node.name}” runs is no longer shared. "
                    f"Edit the workflow “{self.name}” and choose another, or ask its owner to share it again."
                )
        return nodes


class WorkflowNode(models.Model):
    KINDS = (("team", "Team"), ("agent", "Agent"), ("approval", "Approval"), ("branch", "Branch"))

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="nodes")
    position = models.PositiveSmallIntegerField()
    kind = models.CharField(max_length=10, choices=KINDS)
    key = models.CharField(max_length=60)
    name = models.CharField(max_length=200)
    input = models.TextField(blank=True, help_text="Empty passes on the results of the nodes it follows.")
    after = models.JSONField(default=list, blank=True)

    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="workflow_nodes")
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, blank=True, related_name="workflow_nodes")
    question = models.TextField(blank=True)
    options = models.JSONField(default=list, blank=True)
    judge = models.ForeignKey(LLMConfiguration, models.PROTECT, null=True, blank=True, related_name="workflow_nodes")

    class Meta:
        ordering = ("position",)
        constraints = (models.UniqueConstraint(fields=("workflow", "key"), name="one_node_per_key"),)

    def __str__(self) -> str:
        return f"{self.name} in {self.workflow}"

    def to_spec(self, stand_in: spec.Team | None = None) -> workflow_spec.Node:
        """With a stand-in for its team, it reads no members: enough to check or draw how the nodes join up."""
        common: dict[str, Any] = {"key": self.key, "name": self.name, "input": self._template, "after": self.after}
        if self.kind == "approval":
            return workflow_spec.ApprovalNode(**common, question=self.question)
        if self.kind == "branch":
            return workflow_spec.BranchNode(**common, options=self.options, judge=self._judge())
        return workflow_spec.TeamNode.model_validate({**common, "kind": self.kind, "team": stand_in or self._team()})

    @property
    def _template(self) -> str:
        followed = dict.fromkeys(link["node"] for link in self.after) or [workflow_spec.INPUT]
        return self.input or "\n\n".join("{{" + key + "}}" for key in followed)

    def _team(self) -> spec.Team:
        if self.agent:
            return spec.Team(name=self.agent.name, team_type="sequential", members=(self.agent.as_member(),))
        assert self.team
        return self.team.spec_with([membership.as_member() for membership in self.team.memberships.all()])

    def _judge(self) -> spec.Member | None:
        if not self.judge:
            return None
        return spec.Member(id="judge", name=self.name, model=str(self.judge.pk), simulated=self.judge.simulated)
