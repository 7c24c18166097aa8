import re
from itertools import repeat

import pytest

from orchestration.engine.spec import Member
from tests.support.replies import calls, says
from tests.support.stage import counter, play, team, whole


async def test_the_receiver_gets_a_plain_note_and_keeps_the_floor():
    result = await play(team("handoff", "A", "B"), [calls("handoff_to_b", note="A refund"), says("Refunded")])
    assert (result.ending, result.outcome.output) == (("completed", "finished"), "Refunded")
    [message] = result.requests[1].messages
    assert all(words in message.text for words in ("The task", "A refund", "you are now in charge"))

    again = await result.next_message("Thanks", [calls("handoff_to_a"), says("Bye")])
    assert again.calls == ["B", "A"]
    assert "A handed off to B" in whole(again.requests[1])
    assert not any(message.tool_calls for message in again.requests[1].messages)


async def test_other_tools_in_the_reply_run_once_and_the_first_hand_off_is_taken():
    tool, seen = counter()
    reply = calls("count", n=1).and_calls("handoff_to_c").and_calls("handoff_to_b")
    result = await play(team("handoff", Member(name="A", tools=["count"]), "B", "C"), [reply], tools=[tool])
    assert (result.calls, seen) == (["A", "C"], [{"n": 1}])


async def test_rules_decide_who_can_be_reached():
    crew = team("handoff", *"ABC", coordinator_agent_id="B", handoff_rules={"B": ["C"], "C": []})
    result = await play(crew, [calls("handoff_to_c")])
    assert [[tool.name for tool in request.tools] for request in result.requests] == [["handoff_to_c"], []]


async def test_tool_names_are_valid_and_distinct_whatever_members_are_called():
    names = [
        "Start",
        "Billing Agent",
        "billing-agent",
        "x" * 80 + "1",
        "x" * 80 + "2",
        "法务",
        "营销",
        "member 6",
        "🙂",
    ]
    tools = (await play(team("handoff", *names))).requests[0].tools
    assert len({tool.name for tool in tools}) == len(names) - 1
    assert all(re.fullmatch(r"handoff_to_[A-Za-z0-9_-]{1,53}", tool.name) for tool in tools)
    assert all(name in tool.description for name, tool in zip(names[1:], tools, strict=True))


@pytest.mark.parametrize("bad", [calls("Billing"), calls("handoff_to_c"), calls("handoff_to_b", '{"a":')])
async def test_a_call_that_was_not_offered_gets_an_error_with_the_options(bad):
    result = await play(team("handoff", *"ABC", handoff_rules={"A": ["B"]}), [bad, says("Sorry")])
    assert result.calls == ["A", "A"]
    assert re.match(r"Error.*You can call: handoff_to_b\.$", result.requests[1].messages[-1].text)


async def test_bad_calls_are_bounded():
    result = await play(team("handoff", "A", "B"), repeat(calls("nope")))
    assert (len(result.calls), result.ending) == (26, ("failed", "error"))
    assert "25 rounds" in result.outcome.error


async def test_max_handoffs_ends_a_run_that_only_passes_the_task_around():
    script = {"A": repeat(calls("handoff_to_b")), "B": repeat(calls("handoff_to_a"))}
    result = await play(team("handoff", "A", "B", max_handoffs=3), script)
    assert (len(result.events("handoff")), result.ending) == (3, ("completed", "handoff_limit"))
    assert "Max Handoffs (3)" in result.outcome.output


async def test_auto_respond_gives_exactly_the_allowed_responses():
    result = await play(
        team("handoff", "A", interaction_mode="autonomous", auto_response="Go on"), repeat(says("Thanks!"))
    )
    assert [event.answer.automatic for event in result.events("input_answered")] == [True] * 3
    assert (result.calls, result.ending) == (["A"] * 4, ("completed", "finished"))
    assert result.requests[-1].messages[-1].text == "Go on"


@pytest.mark.parametrize(
    ("replies", "result"),
    [
        (["You get $50 back.", "Sure, I will carry on with my best judgement.", "Bye!"], "You get $50 back."),
        (["You get $50 back. Anything else?", "Glad to help!", "Bye!"], "You get $50 back. Anything else?"),
        (["Which order is it?", "Refunded.", "Is there anything more that I can do?"], "Refunded."),
        (["It is 42. More?", "Understood, I will carry on with my best judgement.", "Bye!"], "It is 42. More?"),
        (["I will look that up.", "It is 42.", "Bye!"], "I will look that up.\n\nIt is 42."),
        (["哪个订单？", "已退款。", "再见！"], "已退款。"),
        (
            ["Sorry. Which one?", "I have refunded the newest.", "Bye!"],
            "Sorry. Which one?\n\nI have refunded the newest.",
        ),
        (["One moment.", calls("count"), "It is 1.", "Bye!"], "One moment.\n\nIt is 1."),
        (["Refunded.", calls("handoff_to_b"), "Your card has it.", "Bye!"], "Refunded.\n\nYour card has it."),
    ],
)
async def test_a_reply_to_the_automatic_response_replaces_a_question_but_never_an_answer(replies, result):
    crew = team(
        "handoff", Member(name="A", tools=["count"]), "B", interaction_mode="autonomous", max_autonomous_responses=2
    )
    script = [says(reply) if isinstance(reply, str) else reply for reply in replies]
    assert (await play(crew, script, tools=[counter()[0]])).outcome.output == result


async def test_a_member_is_told_only_of_teammates_that_it_can_reach():
    result = await play(team("handoff", "Desk", "Billing", "Legal", handoff_rules={"Desk": ["Billing"]}))
    assert "Billing" in result.requests[0].system and "Legal" not in result.requests[0].system


async def test_copilot_agents_are_refused():
    result = await play(team("handoff", "A", Member(name="B", kind="github_copilot")))
    assert ("GitHub Copilot agent: “B”" in result.outcome.error, result.calls) == (True, [])
