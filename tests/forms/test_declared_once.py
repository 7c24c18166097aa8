"""A form and the API take their fields from one declaration, and so agree."""

import pytest
from bs4 import BeautifulSoup

from orchestration.models import LLMConfiguration, McpServer
from tests.builder.crew import agents, team_of
from tests.support.forms import fields

MODEL = {"base_url": "http://localhost:1/v1", "model": "mock"}
SERVER = {"name": "Time", "command": "time"}
WRONG = [
    ("/models/new/", "/llm-configurations", MODEL | {"temperature": "warm"}),
    ("/models/new/", "/llm-configurations", MODEL | {"deadline": "0"}),
    ("/models/new/", "/llm-configurations", MODEL | {"api_key": "sk-…"}),
    ("/tools/servers/new/", "/mcp-servers", SERVER | {"name": ""}),
    ("/tools/servers/new/", "/mcp-servers", SERVER | {"name": "x" * 101}),
    ("/tools/servers/new/", "/mcp-servers", SERVER | {"transport": "pipe"}),
    ("/tools/servers/new/", "/mcp-servers", SERVER | {"command": "a\0b"}),
    ("/agents/new/", "/agents", {"name": "Ana", "kind": "robot"}),
    ("/workflows/new/", "/workflows", {"name": "Flow", "max_cost": "0"}),
    ("/workflows/new/", "/workflows", {"name": "Fl\0w"}),
]


def errors_shown(response):
    assert response.status_code == 422
    return [each.text for each in BeautifulSoup(response.text, "html.parser").select(".errorlist p")]


def errors_given(response):
    assert response.status_code == 422
    return [each["message"] for each in response.json()["errors"]]


def test_a_wrong_value_gets_the_same_words_in_a_form_and_from_the_api(client, api, admin):
    for page, path, wrong in WRONG:
        assert errors_shown(client.post(page, fields(client.get(page)) | wrong)) == errors_given(
            api.post(path, **wrong)
        ), wrong
    team, wrong = team_of(admin, *agents(admin, "Ana", "Ben")), {"text": "Go", "repeats": "11"}
    shown = errors_shown(client.post(f"/comparisons/new/?team={team.pk}", wrong))
    assert shown == errors_given(api.post("/comparisons", team_id=team.pk, **wrong)) == ["Enter 10 or less."]


def test_an_emptied_field_takes_its_default_and_an_empty_secret_stays_until_it_is_removed(client, api):
    secrets = {"api_key": "sk-old", "extra_headers": {"X-Team": "a"}}
    made = api.create("/llm-configurations", **MODEL, **secrets, name="Mine", deadline=5, top_p=0.5)
    page = f"/models/{made['id']}/"

    def after(**typed):
        assert client.post(page, fields(client.get(page)) | typed).status_code == 302
        saved = LLMConfiguration.objects.get()
        return saved.name, saved.deadline, saved.top_p, saved.api_key, saved.extra_headers

    assert after(name="", deadline="", top_p="") == ("mock", 600, None, *secrets.values())
    assert after(forget_key="on", forget_headers="on") == ("mock", 600, None, "", {})


@pytest.mark.parametrize(
    ("path", "secrets"), [("/llm-configurations", {"api_key", "extra_headers"}), ("/mcp-servers", {"env", "headers"})]
)
def test_an_answer_has_no_secret_and_gives_a_stored_value_that_would_now_be_refused(api, path, secrets):
    LLMConfiguration.objects.create(name=" Old\t", max_output_tokens=0, **MODEL)
    McpServer.objects.create(name=" Old\t", slug="old")
    (answer,) = api.get(path).json()["items"]
    assert answer["name"] == " Old\t"
    assert not secrets & answer.keys()


def test_the_api_reference_has_a_forms_help_and_the_notes_for_programs(client):
    form, reference = client.get("/agents/new/").text, client.get("/api/v1/docs").text
    assert "What its teammates call it." in form
    assert "What its teammates call it." in reference
    assert "the one that you used last" in reference
    assert "the one that you used last" not in form
