"""What a model object finds out about its context, with no database."""

import asyncio

import pytest

from orchestration.adapters.providers import discovery
from orchestration.adapters.providers.endpoint import Endpoint
from orchestration.adapters.providers.rehearsal import Rehearsal
from orchestration.adapters.providers.remote import RemoteModel
from orchestration.library import connect
from tests.support import dialects
from tests.support.provider import Gate, breaks_off
from tests.support.wire import ChatWire

from .calling import ask, fault_of, model_at

pytestmark = pytest.mark.usefixtures("connections")

LONG = 50_000


def unnamed(server, **fields):
    """Added with only an address."""
    return model_at(server, provider="other", **fields)


@pytest.mark.parametrize("connect_to", [model_at, unnamed])
@pytest.mark.parametrize(
    ("dialect", "size"),
    [
        (dialects.LlamaCpp, 16_384),
        (dialects.VLLM, 24_000),
        (dialects.LMStudio, 8192),
        (dialects.Ollama, 4096),
        (dialects.OpenRouter, 65_536),
        (dialects.Anthropic, 200_000),
        (dialects.Mistral, 32_768),
        (dialects.DeepSeek, None),
    ],
)
async def test_each_server_gives_its_size_without_a_completion(start_provider, connect_to, dialect, size):
    provider = start_provider(dialect())
    assert (await connect_to(provider).context_tokens(LONG), provider.requests) == (size, [])


async def test_a_short_request_asks_nothing(start_provider):
    provider = start_provider(dialects.Ollama())
    assert await model_at(provider).context_tokens(1500) is None
    assert await model_at(provider, context_tokens=9000).context_tokens(1500) == 9000
    assert provider.lookups == []


@pytest.mark.parametrize(("dialect", "asked"), [(dialects.OpenRouter, ["/v1/models"]), (dialects.Azure, [])])
async def test_a_hosted_provider_is_asked_for_its_model_list_at_most(start_provider, dialect, asked):
    provider = start_provider(dialect())
    await model_at(provider).context_tokens(LONG)
    assert provider.lookups == asked


async def test_callers_share_one_inquiry_though_the_first_is_stopped(start_provider):
    provider = start_provider(dialects.VLLM())
    provider.lookup_gate = gate = Gate()
    first, *others = (asyncio.create_task(model_at(provider).context_tokens(LONG)) for _ in range(5))
    await asyncio.to_thread(gate.reached.wait, 20)
    first.cancel()
    gate.release()
    assert {*await asyncio.gather(*others), await model_at(provider).context_tokens(LONG)} == {24_000}
    assert provider.lookups.count("/v1/models") == 1


async def test_a_server_that_hangs_is_waited_for_once(provider, monkeypatch):
    monkeypatch.setattr(discovery, "ANSWER_SECONDS", 0.5)
    provider.lookup_gate = Gate()
    assert [await model_at(provider).context_tokens(LONG) for _ in range(3)] == [None] * 3
    assert provider.lookups.count("/v1/models") == 1


@pytest.mark.parametrize(
    "answer",
    [
        "text",
        [1, None],
        {"data": 7, "default_generation_settings": {"n_ctx": 0}},
        {"data": [{"id": "test-model", "max_model_len": "many", "context_length": 2**40, "meta": []}]},
    ],
)
async def test_nonsense_is_no_size(provider, answer):
    provider.dialect.own_api = lambda *_: answer
    assert await model_at(provider).context_tokens(LONG) is None


async def test_the_server_is_asked_again_after_some_minutes(start_provider, monkeypatch):
    provider = start_provider(dialects.Ollama(8192))
    model = unnamed(provider)
    await model.context_tokens(LONG)
    provider.dialect.context = 4096
    assert await model.context_tokens(LONG) == 8192
    monkeypatch.setattr(discovery, "REMEMBERED_SECONDS", 0)
    assert await model.context_tokens(LONG) == 4096


async def test_a_server_that_went_away_is_asked_again(provider):
    model = unnamed(provider)
    assert await model.context_tokens(LONG) is None
    provider.script(breaks_off())
    await fault_of(model)
    provider.dialect = dialects.Ollama()
    assert await model.context_tokens(LONG) == 4096


@pytest.mark.parametrize(
    ("dialect", "entered", "size"),
    [
        (dialects.Ollama(), 32_768, 4096),
        (dialects.Ollama(), 3000, 3000),
        (dialects.Ollama(context=None), None, 2048),
        (dialects.Ollama(behind_proxy=True), None, 2048),
        (dialects.Ollama(behind_proxy=True), 32_768, 32_768),
        (dialects.LMStudio(), 32_768, 8192),
        (dialects.LMStudio(context=None), None, 4096),
        (dialects.VLLM(), 32_768, 32_768),
    ],
)
async def test_a_server_that_would_cut_input_is_never_given_more_than_it_is_known_to_hold(
    start_provider, dialect, entered, size
):
    assert await unnamed(start_provider(dialect), context_tokens=entered).context_tokens(LONG) == size


async def test_ollamas_size_is_that_of_our_own_load_of_our_own_model(start_provider):
    provider = start_provider(dialects.Ollama())
    provider.dialect.loaded = {"test-model-large:latest": 65_536, "test-model:latest": 32_768}
    assert await unnamed(provider, model="Test-Model").context_tokens(LONG) == 4096


async def test_a_size_that_ollama_gave_outlasts_its_silence(start_provider, monkeypatch):
    monkeypatch.setattr(discovery, "REMEMBERED_SECONDS", 0)
    provider = start_provider(dialects.Ollama())
    model = model_at(provider, context_tokens=32_768)
    await model.context_tokens(LONG)
    provider.dialect.behind_proxy = True
    assert await model.context_tokens(LONG) == 4096


async def test_ollama_is_known_by_its_replies_when_nothing_else_shows_it(start_provider):
    provider = start_provider(dialects.Ollama(behind_proxy=True))
    provider.dialect.listed = ChatWire().listed
    model = unnamed(provider)
    assert await model.context_tokens(LONG) is None
    await ask(model)
    assert await model.context_tokens(LONG) == 2048


async def test_a_model_in_ollamas_cloud_is_not_held_to_the_small_default(start_provider):
    assert await model_at(start_provider(dialects.Ollama()), model="large:120b-cloud").context_tokens(LONG) is None


async def test_in_python_a_size_is_listed_set_or_learnt(provider):
    async with connect(provider.url, "gpt-4o") as listed, connect(provider.url, "gpt-4o", context_tokens=9000) as model:
        assert (await listed.context_tokens(10), await model.context_tokens(10)) == (128_000, 9000)
        for tokens, size in ((12_000, 9000), (4000, 4000), (6000, 4000)):
            await model.learn_context(tokens)
            assert await model.context_tokens(10) == size


async def test_rehearsal_and_a_model_with_no_address_have_no_size():
    for model in (Rehearsal(), RemoteModel(Endpoint(base_url="", model=""))):
        assert (await model.context_tokens(LONG), model.max_output_tokens) == (None, None)
