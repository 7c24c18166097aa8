"""What is approved is what goes on, and a message at an Approval asks for changes."""

import pytest

from orchestration.engine.spec.workflow import ApprovalNode, BranchNode, Option, Workflow
from tests.support.replies import says
from tests.support.stage import play, whole

from .test_workflows import agent, links


def approval(key, text, *after):
    return ApprovalNode(key=key, name=key, input=text, after=links(*after))


def rejoining(text):
    options = [Option(label="Match", when="$"), Option(label="Otherwise")]
    return Workflow(
        nodes=[
            agent("draft"),
            BranchNode(key="sort", name="Sort", input="{{draft}}", after=links("draft"), options=options),
            approval("gate", "{{sort}}", "sort:Match"),
            agent("send", text, "gate", "sort:Otherwise"),
        ]
    )


@pytest.mark.parametrize("text", ["{{gate}}\n\n{{sort}}", "{{sort}}\n\n{{gate}}", "{{gate}}", "{{sort}}", "{{draft}}"])
async def test_only_the_path_that_was_taken_carries_text(text):
    edited = await play(rejoining(text), {"draft": [says("Refund $5000")]})
    await edited.respond("approve", text="Refund $50")
    otherwise = await play(rejoining(text), {"draft": [says("No refund")]})
    assert [each.requests[-1].messages[-1].text for each in (edited, otherwise)] == ["Refund $50", "No refund"]


async def test_a_skipped_team_is_still_an_empty_placeholder():
    options = [Option(label="yes", when="legal"), Option(label="no")]
    sort = BranchNode(key="sort", name="Sort", options=options)
    nodes = [sort, agent("check", "x", "sort:yes"), agent("send", "Notes: [{{check}}]", "check", "sort:no")]
    assert (await play(Workflow(nodes=nodes))).requests[-1].messages[-1].text == "Notes: []"


async def test_the_last_of_two_edits_holds_for_a_node_that_quotes_the_draft():
    nodes = [agent("draft"), approval("one", "{{draft}}", "draft"), approval("two", "{{one}}", "one")]
    result = await play(Workflow(nodes=[*nodes, agent("send", "Pay {{draft}}", "two")]), {"draft": [says("5000")]})
    await result.respond("approve", text="500")
    await result.respond("approve", text="50")
    assert result.requests[-1].messages[-1].text == "Pay 50"


async def test_a_message_has_the_node_before_redo_its_work_until_it_is_approved():
    drafts = [says("Refund $5000, at length"), says("Refund $5000"), says("Refund $50")]
    result = await play(rejoining("{{draft}}"), {"draft": drafts}, task="Answer the complaint")
    await result.reply("Make it shorter")
    assert result.waiting_for.text == "Refund $5000"
    await result.reply("Fifty is enough")
    assert result.waiting_for.text == "Refund $50"
    told = whole(result.requests[-1])
    assert all(words in told for words in ("Answer the complaint", "at length", "Make it shorter", "Fifty is enough"))

    await result.respond("approve")
    assert result.calls == ["draft", "draft", "draft", "send"]
    assert (result.requests[-1].messages[-1].text, result.outcome.ok) == ("Refund $50", True)


async def test_each_team_whose_result_is_shown_redoes_it_and_the_rest_do_not():
    nodes = [agent("first"), agent("a", "{{first}}"), agent("b"), approval("gate", "A: {{a}} B: {{b}}")]
    script = {"a": [says("one"), says("1")], "b": [says("two"), says("2")]}
    result = await (await play(Workflow(nodes=nodes), script)).reply("Use digits")
    assert (result.waiting_for.text, result.calls.count("first")) == ("A: 1 B: 2", 1)
    assert (await result.respond("approve")).outcome.output == "A: 1 B: 2"


async def test_with_no_team_before_it_an_approval_says_so_and_asks_again():
    result = await (await play(Workflow(nodes=[approval("gate", "{{input}}")]))).reply("Shorter")
    assert (result.waiting_for.text, "Use Edit" in result.notices) == ("The task", True)


async def test_later_nodes_see_an_attached_file_once():
    flow = Workflow(nodes=[agent("a"), agent("b", "{{a}}"), agent("c", "{{b}} {{input}}")])
    result = await play(flow, files={"prices.txt": "Oak costs 212"})
    assert [whole(request).count("Oak costs 212") for request in result.requests] == [1, 1, 1]


def sent(result):
    return result.requests[-1].messages[-1].text


@pytest.mark.parametrize("shown", ["{{draft}}", "Send this? {{draft}}", "{{draft}}\n\n{{aside}}"])
@pytest.mark.parametrize("how", ["edit", "revise"])
async def test_the_first_draft_never_goes_round_an_approval(shown, how):
    nodes = [agent("draft"), agent("aside"), approval("gate", shown), agent("send", "Pay {{draft}}", "gate")]
    result = await play(Workflow(nodes=nodes), {"draft": [says("5000"), says("50")]})
    if how == "revise":
        await (await result.reply("Make it 50")).respond("approve")
    else:
        await result.respond("approve", text=result.waiting_for.text.replace("5000", "50"))
    assert sent(result).partition("\n")[0] == "Pay 50"
    assert "5000" not in whole((await result.next_message("Again")).requests[0])


async def test_an_edit_leaves_the_other_texts_that_were_shown_alone():
    nodes = [agent("draft"), approval("gate", "Q: {{input}}\nA: {{draft}}"), agent("send", "{{input}}", "gate")]
    result = await play(Workflow(nodes=nodes), {"draft": [says("5000")]})
    assert sent(await result.respond("approve", text="Q: The task\nA: 50")) == "The task"


@pytest.mark.parametrize(("edit", "expected"), [("50", "50"), ("", "5000")])
async def test_a_node_that_follows_the_draft_and_its_approval_gets_the_text_once(edit, expected):
    nodes = [agent("draft"), approval("gate", "{{draft}}"), agent("send", "{{gate}}\n\n{{draft}}", "gate", "draft")]
    result = await play(Workflow(nodes=nodes), {"draft": [says("5000")]})
    assert sent(await result.respond("approve", text=edit)) == expected


async def test_changes_at_a_second_approval_start_from_the_first_ones_edit():
    nodes = [agent("draft"), approval("one", "{{draft}}"), approval("two", "{{one}}")]
    result = await play(Workflow(nodes=nodes), {"draft": [says("5000 at length"), says("50")]})
    await (await result.respond("approve", text="50 at length")).reply("Shorter")
    assert ("50 at length" in sent(result), "5000" in sent(result), result.waiting_for.text) == (True, False, "50")


async def test_an_edit_of_the_users_own_message_holds():
    flow = Workflow(nodes=[approval("gate", "{{input}}"), agent("send", "Do: {{input}}", "gate")])
    assert sent(await (await play(flow, task="Pay 5000")).respond("approve", text="Pay 50")) == "Do: Pay 50"
