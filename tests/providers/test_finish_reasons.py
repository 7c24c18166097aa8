import json

import pytest

from tests.support.provider import says, sends

from .calling import ask, fault_of, model_at

pytestmark = pytest.mark.usefixtures("connections")


def ends_with(*choices):
    events = ({"choices": [choice]} for choice in ({"delta": {"content": "Half"}}, *choices))
    return sends("".join(f"data: {json.dumps(event)}\n\n" for event in events), "text/event-stream")


@pytest.mark.parametrize(
    "reply",
    [
        *(
            says("Half", finish=reason)
            for reason in (
                "content_filter: PROHIBITED_CONTENT",
                "safety",
                "RECITATION",
                "BLOCKLIST",
                "SPII",
                "sensitive",
            )
        ),
        ends_with({"finish_reason": "stop", "native_finish_reason": "SAFETY"}),
        ends_with({"finish_reason": "error", "native_finish_reason": "PROHIBITED_CONTENT"}),
        ends_with({"finish_reason": "content_filter"}, {"finish_reason": "stop"}),
    ],
)
async def test_any_filter_is_the_same_refusal(provider, reply):
    provider.script(reply)
    fault = await fault_of(model_at(provider))
    assert (fault.kind, fault.cause) == ("refused", "The provider's content filter blocked the reply.")


@pytest.mark.parametrize(
    "reason", ["max_tokens", "MAX_TOKENS", "max_output_tokens", "model_length", "model_context_window_exceeded"]
)
async def test_any_token_limit_cuts_the_reply_short(provider, reason):
    provider.script(says("Half", finish=reason))
    assert (await ask(model_at(provider))).cut_short


@pytest.mark.parametrize(
    "reply",
    [
        says("Half", finish="function_call_filter: MALFORMED_FUNCTION_CALL"),
        says("Half", finish="malformed_function_call"),
        ends_with({"finish_reason": "stop", "native_finish_reason": "MALFORMED_FUNCTION_CALL"}),
    ],
)
async def test_a_malformed_call_is_worth_another_try(provider, reply):
    provider.script(reply)
    fault = await fault_of(model_at(provider))
    assert (fault.kind, "tool call" in fault.cause) == ("passing", True)


@pytest.mark.parametrize("reason", ["abort", "insufficient_system_resource"])
async def test_a_reply_that_the_server_gave_up_on_has_broken_off(provider, reason):
    provider.script(says("Half", finish=reason))
    assert "broke off" in (await fault_of(model_at(provider))).cause


@pytest.mark.parametrize("reason", ["STOP", "end_turn", "eos", "stop_sequence", "function_call", "tool_calls"])
async def test_an_ordinary_end_is_a_whole_reply(provider, reason):
    provider.script(says("Whole", finish=reason))
    reply = await ask(model_at(provider))
    assert (reply.text, reply.cut_short) == ("Whole", False)
