import traceback
from dataclasses import replace

import pytest

from tests.support import dialects
from tests.support.provider import breaks_off, errors_after, fails, hangs, hangs_up, says, sends
from tests.support.services import free_port

from .calling import CHOICE, ask, both_wire_formats, fault_of, model_at

pytestmark = pytest.mark.usefixtures("connections")

FAULTS = [
    (fails(401), "setup", "valid key"),
    (fails(400, "API key not valid. Please pass a valid API key."), "setup", "valid key"),
    (fails(403), "setup", "may use this model"),
    (fails(404, "The model `x` does not exist", code="model_not_found"), "setup", "Check the Model"),
    (sends("<h1>Not Found</h1>", status=404), "setup", "Check the Base URL"),
    (sends("<h1>Welcome</h1>"), "setup", "Check the Base URL"),
    (sends('{"status": "ok"}', "application/json"), "setup", "Check the Base URL"),
    (fails(429, type="insufficient_quota", code="credit_balance_exhausted"), "setup", "billing"),
    (fails(429, code="project_spend_limit_exceeded"), "setup", "billing"),
    (fails(400, "Your credit balance is too low to access the API."), "setup", "billing"),
    (fails(402), "setup", "billing"),
    (fails(402, retry_after=1), "passing", "rate limit"),
    (fails(429, "Reduce the length or wait.", code="rate_limit_exceeded"), "passing", "rate limit"),
    (fails(408), "passing", "unavailable"),
    (fails(500), "passing", "had an error"),
    (fails(503, code="server_is_overloaded"), "passing", "unavailable"),
    (sends("<h1>Bad Gateway</h1>", status=502), "passing", "unavailable"),
    (sends('{"error": {"code": 502, "message": "Down"}}', "application/json"), "passing", "Down"),
    (sends("data: {broken\n\n", "text/event-stream"), "passing", "broke off"),
    (sends("", "text/event-stream"), "passing", "broke off"),
    (breaks_off("Half"), "passing", "broke off"),
    (breaks_off("Half", reset=True), "passing", "broke off"),
    (errors_after("Half"), "passing", "The model went away."),
    (errors_after(code="context_length_exceeded"), "overflow", "too long"),
    (fails(400, "Lower max_tokens.", code="context_length_exceeded"), "overflow", "too long"),
    (fails(500, type="exceed_context_size_error"), "overflow", "too long"),
    (fails(400, "prompt is too long: 300000 tokens > 200000 maximum"), "overflow", "too long"),
    (fails(400, code="content_filter"), "refused", "content filter"),
    (fails(403, "Your input was flagged by moderation."), "refused", "content filter"),
    (says("Half", finish="content_filter"), "refused", "content filter"),
    (says("", refusal="I can’t help."), "refused", "I can’t help."),
    (fails(400, "Something is amiss."), "invalid", "Something is amiss."),
]


@both_wire_formats
async def test_each_fault_has_its_kind_and_its_remedy_after_one_attempt(provider, wire_format):
    for number, (step, kind, words) in enumerate(FAULTS, 1):
        provider.script(step)
        fault = await fault_of(model_at(provider, wire_format=wire_format), schema=CHOICE)
        assert (fault.kind, words in str(fault), len(provider.requests)) == (kind, True, number), fault


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "2"}, 2),
        ({"retry-after-ms": "250", "Retry-After": "1"}, 0.25),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"Retry-After": "nan"}, None),
        ({}, None),
    ],
)
async def test_retry_after_is_passed_on(provider, headers, seconds):
    provider.script(replace(fails(429), headers=headers))
    assert (await fault_of(model_at(provider))).retry_after == seconds


async def test_secrets_that_the_provider_quotes_are_hidden(provider):
    provider.script(fails(401, "Neither sk-test-key nor gateway-token is right."))
    fault = await fault_of(model_at(provider, extra_headers={"X-Gateway": "Bearer gateway-token"}))
    logged = "".join(traceback.format_exception(fault))
    assert "Neither [hidden] nor [hidden] is right." in logged
    assert "sk-test-key" not in logged


async def test_an_error_that_openrouter_sends_mid_stream_is_worth_another_try(start_provider):
    provider = start_provider(dialects.OpenRouter())
    provider.script(errors_after("Half"), says("", finish="error"))
    assert [(await fault_of(model_at(provider))).kind for _ in range(2)] == ["passing", "passing"]


async def test_a_blocked_reply_still_reports_its_tokens(provider):
    provider.script(says("Half", finish="content_filter", usage=(40, 2)))
    assert (await fault_of(model_at(provider))).tokens.input == 40


async def test_a_reply_that_never_ends_meets_the_deadline(provider):
    provider.script(hangs(after="Half"))
    fault = await fault_of(model_at(provider, deadline=0.2))
    assert (fault.kind, fault.cause) == ("passing", "The reply was not complete after 0.2 seconds.")


async def test_a_connection_that_the_server_has_closed_is_replaced_once(provider):
    provider.script(hangs_up(), says("Hi"), hangs_up(), hangs_up())
    assert (await ask(model_at(provider))).text == "Hi"
    assert (await fault_of(model_at(provider))).kind == "passing"


async def test_an_unreachable_server_is_named(provider):
    host = f"127.0.0.1:{free_port()}"
    fault = await fault_of(model_at(provider, base_url=f"http://{host}/v1"))
    assert (fault.kind, fault.cause) == ("passing", f"{host} could not be reached.")


async def test_https_to_a_plain_server_suggests_http(provider):
    fault = await fault_of(model_at(provider, base_url=provider.url.replace("http:", "https:")))
    assert (fault.kind, "http://" in fault.remedy) == ("setup", True)
