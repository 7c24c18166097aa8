"""Work inside other work, and steps that no longer mean what they did."""

import pytest

from orchestration.engine.entries import Entry
from orchestration.engine.keys import Key, Step
from orchestration.engine.patterns import PATTERNS
from orchestration.engine.patterns.base import Pattern
from orchestration.engine.result import Ending
from orchestration.engine.spec.workflow import ApprovalNode, TeamNode, Workflow
from tests.support.stage import Play, play, team

from .test_workflows import agent

INNER = Workflow(nodes=[agent("draft"), ApprovalNode(key="gate", name="Gate", input="{{draft}}")])


class Delegating(Pattern):
    name = label = purpose = summary = "delegating"

    async def run(self, run):
        await run.take_turn(run.team.members[0], run.key("turn", 1))
        inner = run.job.child("inner", Entry(kind="user", text=run.last_reply)).start(INNER)
        return Ending((await inner.work()).output)


@pytest.fixture
def nested(monkeypatch):
    monkeypatch.setitem(PATTERNS, "delegating", Delegating())
    return lambda **limits: Workflow(
        nodes=[TeamNode(kind="team", key=key, name=key, team=team("delegating", "Ana", **limits)) for key in "ab"]
    )


async def test_a_workflow_in_a_team_in_a_workflow_waits_and_goes_on(nested):
    result = await play(nested())
    assert [(each.node, each.key) for each in result.journal.open_requests] == [
        ("a/inner/gate", "node/a/node/inner/node/gate/approval"),
        ("b/inner/gate", "node/b/node/inner/node/gate/approval"),
    ]
    await (await result.respond("approve", text="One")).respond("approve", text="Two")
    assert (result.outcome.output, len(result.requests)) == ("## a\n\nOne\n\n## b\n\nTwo", 4)


async def test_inner_calls_count_against_every_budget_around_them(nested):
    result = await play(nested(max_model_calls=1))
    assert (result.waiting_for.kind, result.waiting_for.node, result.calls) == ("budget", "a", ["Ana", "Ana"])


async def test_a_step_of_another_kind_stops_the_run_instead_of_being_misread():
    result = Play(team("sequential", "Ana"))
    result.journal.steps["turn/1"] = Step("choice", {"speaker": "Ana"})
    assert "recorded a choice at “turn/1”" in (await result.go()).outcome.error


@pytest.mark.parametrize(
    ("key", "node", "topic"),
    [("budget/1", None, "budget"), ("node/node/fork/plan", "node", "fork"), ("node/a/node/b", "a/b", "")],
)
def test_a_key_knows_its_node_and_its_topic(key, node, topic):
    assert (Key(key).node, Key(key).topic) == (node, topic)
    assert Key.of_node(node).holds(key)
    assert not Key("node/a").holds("node/ab/turn/1")
