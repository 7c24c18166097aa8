from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.urls import reverse

from orchestration.models import Agent, LLMConfiguration, ModelCall, Team
from orchestration.teams.describe import draft_team
from tests.support.provider import fails, says, says_json

WISH = "Check grant applications <carefully>"
DRAFT = {
    "name": "Grant desk",
    "description": "Checks applications.",
    "team_type": "concurrent",
    "members": [
        {"name": "Evidence Checker", "role": "Tests claims", "system_message": "You test claims.", "tools": []},
        {"name": "Budget Checker", "role": "Redoes sums", "system_message": "You add up.", "tools": ["calculator"]},
    ],
    "sample_tasks": ["Check this one."],
}


@pytest.fixture
def describe(client, user, provider):
    model = LLMConfiguration.objects.create(
        name="Main", base_url=provider.url, model="test-model", input_price=1e6, output_price=0
    )
    client.force_login(user)
    return lambda wish=WISH: client.post(reverse("gallery:describe"), {"description": wish, "configuration": model.pk})


def test_a_draft_fills_the_form_and_only_its_cost_is_stored(describe, provider, user):
    provider.script(says_json(DRAFT))
    page = describe().text
    assert all(text in page for text in ("Grant desk", "Budget Checker", "Redoes sums", "You add up."))
    [request] = provider.requests
    assert (request.last, request.body["response_format"]["json_schema"]["strict"]) == (WISH, True)
    assert (Team.objects.count(), Agent.objects.count()) == (0, 0)
    assert list(ModelCall.objects.values_list("owner", "cost")) == [(user.pk, 10)]


def test_a_sloppy_draft_is_tidied(describe, provider):
    members = "[{name: 'Ana', tools: ['rm', 'calculator']}, {name: 'ANA'}, 7, {role: 'nameless'}, {name: 'Ben'},]"
    provider.script(says(f"Here you are:\n```json\n{{team_type: 'Group Chat', members: {members}}}\n```"))
    editor = describe().context["editor"]
    assert [(row.name, row.tools) for row in editor.rows] == [("Ana", ["calculator"]), ("Ben", [])]
    assert editor.form["team_type"].value() == "group_chat"


@pytest.mark.parametrize(
    ("reply", "shown", "why"),
    [
        (says("I would love to help."), "I would love to help.", "it held no JSON object with members"),
        (says('{"members": []}'), '{"members": []}', "it named no members"),
        (says('{"members": [', finish="length"), '{"members": [', "it was cut off before the JSON ended"),
        (says(""), "(no reply)", "it held no JSON object with members"),
    ],
)
def test_an_unusable_draft_is_shown_back_with_what_was_wrong(describe, provider, reply, shown, why):
    provider.script(reply, says_json(DRAFT))
    assert "Grant desk" in describe().text
    first, second = provider.requests
    assert second.messages[:-1] == [*first.messages, {"role": "assistant", "content": shown}]
    assert second.last.startswith(f"That reply could not be used: {why}.")
    assert ModelCall.objects.count() == 2


def test_a_passing_fault_is_followed_by_the_same_request(describe, provider):
    provider.script(fails(503), says_json(DRAFT))
    assert "Grant desk" in describe().text
    assert provider.requests[0].body == provider.requests[1].body


def test_no_request_outgrows_a_small_context(describe, provider):
    LLMConfiguration.objects.update(context_tokens=2048)
    assert "too long for the context of “Main”" in describe("word " * 1900).text
    provider.script(says("word " * 1200), says_json(DRAFT))
    assert "Grant desk" in describe().text
    assert provider.requests[1].messages[2]["content"] == "word " * 40 + " […]"


@pytest.mark.parametrize(
    ("reply", "calls", "expected"),
    [(says_json({"members": []}), 2, "no usable draft"), (fails(401), 1, "could not get a reply from “Main”")],
)
def test_a_failure_says_why_and_keeps_the_description(describe, provider, reply, calls, expected):
    provider.always(reply, on="team_draft")
    response = describe()
    assert (response.status_code, len(provider.requests)) == (422, calls)
    assert expected in response.text
    assert "Check grant applications &lt;carefully&gt;" in response.text


def test_no_call_is_made_past_the_monthly_cap_or_without_a_description(describe, provider, user):
    assert "Describe the team first" in describe(" ").text
    assert "at most 10,000" in describe("x" * 10_001).text
    user.monthly_cost_cap = 0
    user.save()
    assert "monthly spending cap" in describe().text
    assert provider.requests == []


def test_drafts_sent_together_pass_the_monthly_cap_by_one_call(transactional_db, api, provider):
    model = api.make_configuration(provider, input_price=1e6, output_price=0)
    api.user.monthly_cost_cap = 1
    api.user.save()
    provider.always(says_json(DRAFT))

    def draft(_):
        with closing(connection), suppress(ValidationError):
            return draft_team(api.user, WISH, LLMConfiguration.objects.get(pk=model["id"]))

    with ThreadPoolExecutor(5) as pool:
        assert len(list(filter(None, pool.map(draft, range(5))))) == len(provider.requests) == 1
