"""The fields of a workflow, as the form, files and the API give them."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidatorFunctionWrapHandler, WrapValidator

from orchestration.engine.fields import Dollars, Id, Input, Name, OneOrMore, Text, ZeroOrMore, at_most, refusal
from orchestration.engine.limits import MAX_WORKFLOW_NODES
from orchestration.models.workflows import SPARE_MODEL_CALLS

from .team_inputs import REVISION

MAX_OPTIONS = 20


def _key(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValueError:
        raise refusal("A key is 1 to 60 letters, digits, hyphens or underscores.") from None


Key = Annotated[str, Field(pattern=r"^[\w-]{1,60}$"), WrapValidator(_key)]
BlankIsEmpty = Annotated[Text, AfterValidator(lambda text: text if text.strip() else "")]


class LinkInput(Input):
    node: Key
    option: Name | None = Field(None, description="Follow a Branch only when it takes the option with this label.")


class OptionInput(Input):
    label: Name
    when: BlankIsEmpty = Field("", description="Text that the input must contain, or with a judge a description.")


class NodeInput(Input):
    key: Key = Field(description="What links and `{{placeholders}}` call this node.")
    kind: Literal["team", "agent", "approval", "branch"]
    name: Name = Field("", description="Left out, it is the key.")
    input: BlankIsEmpty = Field("", description="A template. Empty passes on the results of the nodes it follows.")
    after: list[Annotated[LinkInput, BeforeValidator(lambda to: {"node": to} if isinstance(to, str) else to)]] = Field(
        [], max_length=2 * MAX_WORKFLOW_NODES, description="What it follows. A key alone stands for `{node: key}`."
    )
    team_id: Id | None = None
    agent_id: Id | None = None
    question: Text = ""
    options: list[OptionInput] = Field([], max_length=MAX_OPTIONS)
    judge_id: Id | None = Field(None, description="The LLM configuration that chooses a Branch's option.")


class WorkflowInput(Input):
    """A new workflow needs `name` and `nodes`. In a change, `nodes` replaces the whole list."""

    name: Name = ""
    nodes: Annotated[list[NodeInput], at_most(MAX_WORKFLOW_NODES, "nodes", whole="workflow")] = []
    description: Text = Field("", description="What it is for. An MCP client reads this to decide when to call it.")
    max_model_calls: OneOrMore | None = Field(
        None,
        title="Max Model Calls",
        description=f"For the whole run. Empty means its teams’ own budgets added up, plus {SPARE_MODEL_CALLS}.",
    )
    max_cost: Dollars | None = Field(
        None, title="Max Cost", description="In US dollars, for the whole run. Empty means no limit."
    )
    shared: bool = Field(
        False,
        title="Share with everyone",
        description="Others can run, copy and export it, along with the teams and agents in it. "
        "Only you can change it.",
    )
    published: bool = Field(
        False, title="Publish as an MCP tool", description="MCP clients with your token can call it."
    )
    revision: ZeroOrMore | None = Field(None, description=REVISION)
