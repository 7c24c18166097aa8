"""The size of the context as an LLM configuration keeps it and shows it."""

import pytest

from orchestration.engine.spec import Member
from orchestration.models import LLMConfiguration
from orchestration.runtime import loop
from orchestration.runtime.database import close_connections
from orchestration.runtime.resources.endpoints import model_for
from tests.support import dialects
from tests.support.provider import fails

LONG = 50_000


@pytest.fixture(autouse=True)
def database_threads(transactional_db):
    yield
    close_connections()


def path(made):
    return f"/llm-configurations/{made['id']}"


def model_of(made):
    """A new object each time, as every call in every worker gets."""
    return model_for(Member(name="Ana", model=str(made["id"])))


def learn(made, tokens):
    loop.run(model_of(made).learn_context(tokens))


def shown(api, made):
    answer = api.get(path(made)).json()
    return answer["context_tokens"], answer["context_source"]


def test_a_size_is_set_listed_or_unknown(api, provider):
    assert shown(api, api.make_configuration(provider)) == (None, None)
    made = api.make_configuration(provider, model="gpt-4o", input_price=1, output_price=1)
    assert shown(api, made) == (128_000, "price_list")
    api.patch(path(made), context_tokens=9000)
    assert (shown(api, made), loop.run(model_of(made).context_tokens(10))) == ((9000, "set"), 9000)
    api.patch(path(made), context_tokens=None)
    assert [each["context_tokens"] for each in api.get("/llm-configurations").json()["items"]] == [None, 128_000]


def test_the_smallest_learnt_size_holds_for_later_calls_and_is_no_edit(api, provider):
    made = api.make_configuration(provider, context_tokens=9000)
    other_worker = model_of(made)
    learn(made, 4000)
    loop.run(other_worker.learn_context(6000))
    assert loop.run(model_of(made).context_tokens(10)) == 4000
    assert api.get(path(made)).json() == made | {"context_tokens": 4000, "context_source": "learnt"}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"name": "Renamed", "temperature": 1, "context_tokens": 9000}, (4000, "learnt")),
        ({"model": "larger"}, (9000, "set")),
        ({"base_url": "http://127.0.0.1:9/v1", "api_key": "key"}, (9000, "set")),
        ({"context_tokens": 8000}, (8000, "set")),
    ],
)
def test_a_learnt_size_is_forgotten_only_with_what_it_was_learnt_for(api, provider, change, expected):
    made = api.make_configuration(provider, context_tokens=9000)
    call_under_way = model_of(made)
    learn(made, 4000)
    api.patch(path(made), **change)
    assert shown(api, made) == expected
    loop.run(call_under_way.learn_context(4000))
    assert shown(api, made) == expected


def test_what_a_call_finds_is_shown_until_the_model_changes(api, start_provider):
    made = api.make_configuration(start_provider(dialects.Ollama()), model="test-model", context_tokens=32_768)
    assert loop.run(model_of(made).context_tokens(LONG)) == 4096
    assert api.get(path(made)).json() == made | {"context_tokens": 4096, "context_source": "loaded"}
    api.patch(path(made), model="test-model-large")
    assert shown(api, made) == (32_768, "set")


def test_a_test_finds_the_size_afresh_for_every_worker(api, start_provider):
    provider = start_provider(dialects.Ollama())
    made = api.make_configuration(provider, model="test-model")
    loop.run(model_of(made).context_tokens(LONG))
    learn(made, 3000)
    provider.dialect.context = 32_768
    api.create(f"{path(made)}/test")
    assert (shown(api, made), loop.run(model_of(made).context_tokens(LONG))) == ((32_768, "loaded"), 32_768)

    provider.script(fails(503))
    api.create(f"{path(made)}/test")
    assert shown(api, made) == (32_768, "loaded")


def test_the_first_page_finds_the_size(api, start_provider):
    api.client.force_login(api.user)
    address = start_provider(dialects.LlamaCpp()).url
    api.client.post("/welcome/", {"provider": "other", "base_url": address, "model": "test-model"})
    assert "Context of 16,384 tokens" in api.client.get("/models/").text


def test_saving_the_form_leaves_a_found_size_as_found(api, provider):
    made = api.make_configuration(provider)
    learn(made, 4000)
    api.client.force_login(api.user)
    page = api.client.get(f"/models/{made['id']}/")
    assert "4,000 tokens (learnt from a refusal)" in page.text
    typed = {field.name: field.value() for field in page.context["form"] if field.value()}
    assert api.client.post(f"/models/{made['id']}/", typed | {"name": "Renamed"}).status_code == 302
    assert shown(api, made) == (4000, "learnt")
    assert LLMConfiguration.objects.values_list("name", "context_tokens").get() == ("Renamed", None)
