import pytest

from orchestration.engine.errors import ModelError
from orchestration.engine.spec import Member
from orchestration.engine.spec.workflow import ApprovalNode, BranchNode, Link, Option, TeamNode, Workflow
from tests.support.replies import branches, opening, picks, says
from tests.support.stage import play, team


def links(*after):
    return [Link(node=link.partition(":")[0], option=link.partition(":")[2] or None) for link in after]


def agent(key, text="{{input}}", *after):
    return TeamNode(kind="agent", key=key, name=key, input=text, after=links(*after), team=team("sequential", key))


def branch(**fields):
    return BranchNode(
        key="sort", name="Sort", options=[Option(label="yes", when="LEGAL"), Option(label="no")], **fields
    )


async def test_a_join_gets_both_results_and_placeholders_in_results_stay_text():
    flow = Workflow(nodes=[agent("join", "{{a}} + {{ b }}"), agent("a"), agent("b")])
    result = await play(flow, {"a": [says("{{input}}")], "b": [says("two")], "join": [says("Joined")]})
    assert (result.requests[-1].messages[-1].text, result.outcome.output) == ("{{input}} + two", "Joined")
    assert [event.node for event in result.events("turn_started")] == ["a", "b", "join"]


@pytest.mark.parametrize(("task", "calls"), [("A legal matter", ["check", "publish"]), ("Plain", ["publish"])])
async def test_an_optional_step_rejoins(task, calls):
    nodes = [branch(), agent("check", "{{input}}", "sort:yes"), agent("publish", "{{input}}", "check", "sort:no")]
    assert (await play(Workflow(nodes=nodes), task=task)).calls == calls


async def test_a_model_can_choose_the_branch():
    nodes = [branch(judge=Member(name="Judge")), agent("a", "x", "sort:yes"), agent("b", "x", "sort:no")]
    result = await play(Workflow(nodes=nodes), {"branch": [says("Hmm"), branches("NO")]})
    assert (result.calls, result.outcome.output) == (["branch", "branch", "b"], "b #3")


def gated():
    gate = ApprovalNode(key="gate", name="Gate", input="{{draft}}")
    return Workflow(nodes=[agent("draft"), gate, agent("send", "{{gate}} {{draft}}", "draft"), agent("aside")])


async def test_other_nodes_finish_while_one_waits_and_an_edit_goes_on():
    result = await play(gated(), {"draft": [says("Draft")]})
    assert (result.waiting_for.text, result.calls) == ("Draft", ["draft", "aside"])
    await result.respond("approve", text="Edited")
    assert result.requests[-1].messages[-1].text == "Edited Draft"


async def test_a_rejection_blocks_all_that_depends_on_it():
    result = await (await play(gated())).respond("deny", text="Not yet")
    assert (result.calls, result.ending) == (["draft", "aside"], ("completed", "user"))
    assert "“Gate” was rejected. Not yet" in result.outcome.output


async def test_team_nodes_behave_as_they_do_alone():
    first = TeamNode(kind="team", key="one", name="One", team=team("selector", "A", "B"))
    reviewed = team("magentic", "Lead", "C", enable_plan_review=True)
    flow = Workflow(nodes=[first, TeamNode(kind="team", key="two", name="Two", input="{{one}}", team=reviewed)])
    result = await play(flow, {"select": [picks("B")], "opening": [opening("C")]})
    assert (result.waiting_for.kind, result.waiting_for.node) == ("plan_review", "two")
    assert (await result.reply("ok")).calls == ["select", "B", "select", "opening", "C", "ledger", "answer"]


async def test_wrapping_up_starts_no_further_node():
    result = await play(Workflow(nodes=[agent("a"), agent("b", "{{a}}")], max_model_calls=1))
    await result.respond("wrap_up")
    assert (result.ending, result.outcome.output, result.calls) == (("completed", "budget"), "a #1", ["a"])


@pytest.mark.parametrize("key", ["failure", "started", "budget"])
async def test_a_node_may_have_any_key(key):
    result = await play(Workflow(nodes=[agent(key), agent("b", f"{{{{{key}}}}}")]), {"b": [ModelError("setup", "No.")]})
    assert ((await result.retry()).calls, result.outcome.status) == ([key, "b", "b"], "completed")
