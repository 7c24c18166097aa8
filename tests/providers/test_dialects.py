import json

import pytest

from tests.support import dialects
from tests.support.provider import calls, fails, picks, says

from .calling import CALCULATOR, CHOICE, Heard, answered, ask, fault_of, model_at

pytestmark = pytest.mark.usefixtures("connections")
each_dialect = pytest.mark.parametrize("dialect", dialects.DIALECTS)


def two_sums():
    first = says("", reasoning="I need the calculator.").and_calls("calculator", expression="1+1")
    return first.and_calls("calculator", expression="2+2")


@each_dialect
async def test_text_streams_apart_from_reasoning_and_usage_is_read(start_provider, dialect):
    provider, heard = start_provider(dialect()), Heard()
    provider.script(says("It is två 🙂.", reasoning="One and one.", usage=(100, 20, 64)))
    reply = await ask(model_at(provider), heard=heard)
    assert (reply.text, reply.reasoning) == (heard.said, heard.thought.strip()) == ("It is två 🙂.", "One and one.")
    assert (reply.tokens.input, reply.tokens.output, reply.tokens.cached) == (100, 20, 64)


@each_dialect
async def test_parallel_tool_calls_are_assembled_and_their_results_accepted(start_provider, dialect):
    provider = start_provider(dialect())
    provider.script(two_sums(), says("2 and 4."))
    reply = await ask(model_at(provider), tools=(CALCULATOR,))
    assert [json.loads(call.arguments)["expression"] for call in reply.tool_calls] == ["1+1", "2+2"]
    assert len({call.id for call in reply.tool_calls}) == 2
    assert (await ask(model_at(provider), *answered(reply), tools=(CALCULATOR,))).text == "2 and 4."


@each_dialect
async def test_a_routing_reply_arrives_with_or_without_schema_support(start_provider, dialect):
    provider = start_provider(dialect())
    provider.script(picks("Ben"))
    assert json.loads((await ask(model_at(provider), schema=CHOICE)).text)["next_speaker"] == "Ben"


@each_dialect
async def test_an_error_is_read_however_it_is_wrapped(start_provider, dialect):
    provider = start_provider(dialect())
    provider.script(fails(400, "Something is amiss."))
    assert "“Something is amiss.”" in (await fault_of(model_at(provider))).cause


@each_dialect
async def test_a_fallback_can_take_over_in_the_middle_of_a_tool_round(start_provider, dialect):
    first, second = start_provider(dialects.OpenRouter()), start_provider(dialect())
    first.script(two_sums())
    second.script(says("2 and 4."))
    reply = await ask(model_at(first, id="1"), tools=(CALCULATOR,))
    assert (await ask(model_at(second, id="2"), *answered(reply), tools=(CALCULATOR,))).text == "2 and 4."
    assert not any("I need the calculator" in json.dumps(request.body) for request in second.requests)


async def test_gemini_gets_its_own_signature_back(start_provider):
    provider = start_provider(dialects.Gemini())
    provider.script(calls("calculator", expression="1+1"))
    await ask(model_at(provider), *answered(await ask(model_at(provider), tools=(CALCULATOR,))))
    assert provider.requests[1].tool_calls[0]["extra_content"] == dialects.Gemini.SIGNATURE


async def test_openrouter_gets_its_reasoning_back_in_one_block(start_provider):
    provider = start_provider(dialects.OpenRouter())
    provider.script(two_sums())
    await ask(model_at(provider), *answered(await ask(model_at(provider), tools=(CALCULATOR,))))
    [block] = provider.requests[1].messages[2]["reasoning_details"]
    assert (block["text"], block["signature"]) == ("I need the calculator.", "signed")


async def test_responses_stores_nothing_and_carries_sealed_reasoning_itself(start_provider):
    provider = start_provider(dialects.OpenAI())
    provider.script(two_sums())
    await ask(model_at(provider), *answered(await ask(model_at(provider), tools=(CALCULATOR,))))
    assert [request.body["store"] for request in provider.requests] == [False, False]
    assert provider.requests[1].body["input"][1]["encrypted_content"] == "sealed"


@pytest.mark.parametrize(
    ("dialect", "fields", "remedy"),
    [
        (dialects.OpenAI(), {"wire_format": "chat"}, "Wire format to Responses"),
        (dialects.VLLM(tool_parser=False), {}, "Start vLLM with --enable-auto-tool-choice"),
        (dialects.Anthropic(), {"temperature": 0.5}, "Clear or change that parameter"),
        (dialects.Gemma(), {"fold_system_message": False}, "Fold the system message"),
        (dialects.Mistral(), {"max_output_tokens": 9, "token_cap_field": "max_completion_tokens"}, "Token cap field"),
    ],
)
async def test_a_setting_that_does_not_suit_the_provider_is_named(start_provider, dialect, fields, remedy):
    fault = await fault_of(model_at(start_provider(dialect), **fields), tools=(CALCULATOR,))
    assert fault.kind == "setup"
    assert remedy in fault.remedy


async def test_azure_v1_needs_only_the_resource_address(provider):
    await ask(model_at(provider, provider="azure", base_url=provider.origin, wire_format="responses"))
    assert (provider.requests[0].path, provider.requests[0].query) == ("/openai/v1/responses", {})
