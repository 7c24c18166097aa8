"""From the nodes that a user gave to rows, and what can be wrong with them."""

from collections.abc import Iterator

import pydantic
from django.core.exceptions import ValidationError

from orchestration import access
from orchestration.engine import spec, workflow_spec
from orchestration.engine.fields import name_key
from orchestration.models import User, WorkflowNode

from .workflow_inputs import NodeInput

KIND_OF_FIELD = {
    "team_id": "team",
    "agent_id": "agent",
    "question": "approval",
    "options": "branch",
    "judge_id": "branch",
}


def unsaved_nodes(user: User, given: list[NodeInput]) -> list[WorkflowNode]:
    """A node's `team`, `agent` or `judge` is None unless the user may use the one that it names."""
    teams = access.teams(user).only("team_type", "name", "shared").in_bulk({each.team_id for each in given})
    agents = access.agents(user).only("name", "shared").in_bulk({each.agent_id for each in given})
    judges = access.configurations(user).in_bulk({each.judge_id for each in given})
    return [
        WorkflowNode(
            **each.model_dump(include={"key", "kind", "input", "after", "question", "options"}),
            position=position,
            name=each.name or each.key,
            team=teams.get(each.team_id),
            agent=agents.get(each.agent_id),
            judge=judges.get(each.judge_id),
        )
        for position, each in enumerate(given)
    ]


def node_faults(given: list[NodeInput], nodes: list[WorkflowNode]) -> dict[str, str]:
    return {
        f"nodes.{node.position}.{field}": f"“{node.name}” {fault}"
        for each, node in zip(given, nodes, strict=True)
        for field, fault in (*_choice_faults(each, node), *_option_faults(each), *_stray_fields(each))
    }


def outline(nodes: list[WorkflowNode]) -> workflow_spec.Workflow:
    """How the nodes join up, without their members. Refuses a cycle, a dangling reference and a repeated key."""
    nobody = (spec.Member(name="Nobody"),)
    types = (node.team.team_type if node.team else "sequential" for node in nodes)
    stand_ins = [spec.Team.model_validate({"team_type": each, "members": nobody}) for each in types]
    try:
        return workflow_spec.Workflow(nodes=tuple(map(WorkflowNode.to_spec, nodes, stand_ins, strict=False)))
    except pydantic.ValidationError as error:
        raise ValidationError({"nodes": error.errors()[0]["msg"].removeprefix("Value error, ")}) from None


def _choice_faults(given: NodeInput, node: WorkflowNode) -> Iterator[tuple[str, str]]:
    if given.kind in ("team", "agent") and getattr(node, given.kind) is None:
        field = f"{given.kind}_id"
        if getattr(given, field):
            yield field, f"names a{'n' * (given.kind == 'agent')} {given.kind} that you may not use. Choose another."
        else:
            yield field, f"has no {given.kind} to run. Choose one."
    if given.judge_id and node.judge is None:
        yield "judge_id", "names an LLM configuration that does not exist. Choose another."


def _option_faults(given: NodeInput) -> Iterator[tuple[str, str]]:
    if given.kind != "branch":
        return
    if not given.options:
        yield "options", "has no options. Add one."
    elif len({name_key(option.label) for option in given.options}) < len(given.options):
        yield "options", "has two options with the same label (case is ignored). Rename one."
    elif not given.judge_id and sum(not option.when for option in given.options) > 1:
        yield "options", "has more than one option without a rule, and only one can mean “otherwise”. Give rules."


def _stray_fields(given: NodeInput) -> Iterator[tuple[str, str]]:
    for field, kind in KIND_OF_FIELD.items():
        if kind != given.kind and getattr(given, field):
            yield field, f"is of the kind “{given.kind}”, and only “{kind}” has this field. Leave it out."
