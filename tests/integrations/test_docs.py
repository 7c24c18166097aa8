import re
from typing import get_args

import pytest

from orchestration.engine import events

from .calling import DOCS, make_team, run_snippet, snippets_in

RUNNABLE = [
    pytest.param(language, code, id=f"{page}-{language}-{number}")
    for page in ("api.md", "integrations.md")
    for language in ("sh", "python")
    for number, code in enumerate(snippets_in(page, language))
    if "Draft a launch note." in code
]


@pytest.mark.parametrize(("language", "code"), RUNNABLE)
def test_the_snippets_in_the_docs_work(site, provider, language, code):
    pk = make_team(site, provider, published=True)["id"]
    provider.script("We have lift-off.")
    code = re.sub(r'(model="|"team_id": )1', rf"\g<1>{pk}", code.replace("http://127.0.0.1:8000", site.url))
    code = code.replace("teamsite run 1", f"teamsite run --user {site.user.name} {pk}")
    assert "We have lift-off." in run_snippet(site, language, code)
    assert provider.requests[0].last.strip() == "Draft a launch note."


def test_every_event_is_documented_with_fields_that_it_has():
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*?) \|", (DOCS / "api.md").read_text(), re.MULTILINE))
    for event in get_args(events.Event):
        assert set(re.findall(r"`(\w+)`", rows[event.model_fields["type"].default])) <= set(event.model_fields)


def test_the_reference_lists_every_call_without_a_sign_in(site):
    browser = site.client()
    paths, page = browser.get("/api/v1/openapi.json").json()["paths"], browser.get("/api/v1/docs").text
    respond = paths["/api/v1/runs/{run_id}/respond"]["post"]
    assert (respond["operationId"], list(respond["responses"])) == ("runs_respond", ["200", "4XX"])
    assert page.count("<summary>") == sum(map(len, paths.values()))
    assert "members[].agent_id" in page
    assert "<code>Idempotency-Key</code>" in page


def test_the_reference_describes_the_fields_and_types_of_events(site):
    document = site.client().get("/api/v1/openapi.json").json()
    answer = document["paths"]["/api/v1/runs/{run_id}/events"]["get"]["responses"]["200"]
    assert answer["content"]["application/json"]["schema"] == {"$ref": "#/components/schemas/EventsOut"}
    event = document["components"]["schemas"]["EventOut"]
    assert set(event["required"]) == {"seq", "type", "at", *events.BaseEvent.model_fields}
    assert "turn_completed" in event["properties"]["type"]["enum"]


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("POST", "/nothing", 404),
        ("GET", "/", 404),
        ("GET", "/teams/", 404),
        ("PUT", "/teams", 405),
        ("PUT", "/runs/1", 405),
    ],
)
def test_an_unknown_call_is_refused_in_json(site, method, path, status):
    answer = site.api.request(method, path)
    assert (answer.status_code, list(answer.json())) == (status, ["detail"])
