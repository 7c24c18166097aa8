import pytest
from django.http import Http404

from orchestration.conversations.conversations import delete_conversation
from orchestration.models import Conversation
from tests.support.app import Api
from tests.support.provider import DEFAULT_TEXT, calls, fails, opening, says

pytestmark = pytest.mark.usefixtures("worker")


@pytest.mark.parametrize("team_type", ["sequential", "concurrent", "group_chat", "selector", "handoff", "magentic"])
def test_every_team_type_answers_and_remembers(api, provider, team_type):
    run = api.ask(api.make_team(provider, team_type, "Ana", "Ben"), "Ten ideas")
    assert (run["status"], run["stop_reason"], run["error"]) == ("completed", "finished", None)
    assert DEFAULT_TEXT in run["output"] and api.events(run, "output")[0]["text"] == run["output"]
    made = len(provider.requests)
    tokens = {"input_tokens": 10 * made, "output_tokens": 5 * made, "cached_tokens": 0}
    assert run["usage"] == {"model_calls": made, "cost": None, **tokens}

    api.ask(run, "Expand number 6")
    assert all("Ten ideas" in request.text and DEFAULT_TEXT in request.text for request in provider.requests[made:])
    assert api.get(f"/conversations/{run['conversation_id']}").json()["usage"]["model_calls"] == len(provider.requests)


def test_events_are_numbered_across_a_conversation(api, provider):
    first = api.ask(api.make_team(provider, "sequential", "Ana"))
    second = api.ask(first)
    numbers = [event["seq"] for event in api.events(first) + api.events(second)]
    assert numbers == list(range(1, len(numbers) + 1))
    assert api.get(f"/runs/{second['id']}/events", after=numbers[-2]).json()["items"][0]["seq"] == numbers[-1]


def test_a_plan_is_revised_by_message_and_approved_once(api, provider):
    run = api.ask(api.make_team(provider, "magentic", "Lead", "Ana", enable_plan_review=True))
    revised = api.ask(run, "Skip legal")
    assert (revised["id"], revised["waiting_for"]["kind"]) == (run["id"], "plan_review")
    assert (
        api.post(f"/runs/{run['id']}/respond", request_id=run["waiting_for"]["id"], action="approve").status_code == 409
    )
    assert api.respond(revised, "approve")["status"] == "completed"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"action": "wrap_up"}, "action"),
        ({"action": "revise"}, "text"),
        ({"action": "approve", "plan": " "}, "plan"),
        ({"action": "approve", "arguments": {}}, "arguments"),
        ({"action": "approve", "colour": "red"}, "colour"),
        ({"action": "approve", "request_id": 999_999}, "request_id"),
    ],
)
def test_a_wrong_response_names_its_field_and_leaves_the_request_open(api, provider, body, field):
    run = api.ask(api.make_team(provider, "magentic", "Lead", "Ana", enable_plan_review=True))
    response = api.post(f"/runs/{run['id']}/respond", **{"request_id": run["waiting_for"]["id"]} | body)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, field)
    assert api.settled(run)["waiting_for"] == run["waiting_for"]


@pytest.mark.parametrize(
    ("text", "cause"), [(" ", "Write a message"), ("x" * 200_001, "200,000"), ("a\0", "NUL")], ids=len
)
def test_a_bad_message_is_refused_with_its_cause(api, provider, text, cause):
    conversation = api.create("/conversations", team_id=api.make_team(provider, "sequential", "Ana")["id"])
    response = api.post(f"/conversations/{conversation['id']}/messages", text=text)
    assert response.status_code == 422 and cause in response.json()["detail"]


def test_a_corrected_key_helps_a_retry_which_repeats_no_call(api, provider):
    provider.script(says("First"), fails(401, "Incorrect key"))
    run = api.ask(api.make_team(provider, "sequential", "Ana", "Ben"))
    assert (run["status"], run["stop_reason"]) == ("failed", "error")
    assert "Ben" in run["error"] and "Model 1" in run["error"]

    api.patch(f"/llm-configurations/{api.get('/llm-configurations').json()['items'][0]['id']}", api_key="corrected")
    assert api.settled(api.create(f"/runs/{run['id']}/retry"))["status"] == "completed"
    assert [request.key for request in provider.requests] == ["key", "key", "corrected"]
    assert api.post(f"/runs/{run['id']}/retry").status_code == 409


def test_a_run_keeps_the_team_as_it_stood(api, provider):
    provider.script(opening("Ana"))
    team = api.make_team(provider, "magentic", "Lead", "Ana", enable_plan_review=True)
    run = api.ask(team)
    assert api.delete(f"/teams/{team['id']}").status_code == 204
    assert [turn["member"] for turn in api.events(api.respond(run, "approve"), "turn_completed")] == ["Ana", "Lead"]
    assert "deleted" in api.post(f"/conversations/{run['conversation_id']}/messages", text="More").json()["detail"]


def test_a_chat_message_never_approves_a_tool_but_is_not_lost(api, provider):
    provider.script(calls("calculator", expression="1+1"))
    gated = {"name": "Ana", "tools": ["calculator"], "asks_first": {"calculator": True}}
    run = api.ask(api.make_team(provider, "sequential", gated, "Ben"))
    assert api.ask(run, "approve")["waiting_for"] == run["waiting_for"]
    api.respond(run, "deny")
    assert 'The user wrote:\n"""\napprove\n"""' in provider.requests[-1].last


def test_an_idempotency_key_starts_no_second_run(api, provider):
    run = api.ask(api.make_team(provider, "sequential", "Ana"), "Hi", idempotency_key="k")
    assert api.ask(run, "Hi", idempotency_key="k") == run
    assert (
        api.post(f"/conversations/{run['conversation_id']}/messages", text="Other", idempotency_key="k").status_code
        == 409
    )
    assert len(provider.requests) == 1


def test_conversations_are_private_even_from_an_admin(api, provider, user):
    run = Api(user).ask(api.make_team(provider, "sequential", "Ana", shared=True))
    assert run["status"] == "completed"
    assert api.get(f"/runs/{run['id']}").status_code == api.get(f"/runs/{run['id']}/events").status_code == 404
    assert api.get("/conversations").json()["count"] == api.get("/runs").json()["count"] == 0


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Ten\n ideas", "Ten ideas"),
        ("Compare " * 7 + "everything", "Compare " * 6 + "Compare…"),
        ("Read https://example.com/" + "a" * 60, "Read https://example.com/" + "a" * 34 + "…"),
        ("長" * 61, "長" * 59 + "…"),
        ("Review this:\n\n```py\nx = 1\n```", "Review this:"),
    ],
    ids=["short", "words", "address", "no spaces", "code"],
)
def test_a_title_is_cut_at_a_word_where_there_is_one(api, provider, text, title):
    run = api.ask(api.make_team(provider, "sequential", "Ana"), text)
    assert api.get(f"/conversations/{run['conversation_id']}").json()["title"] == title


def test_a_conversation_that_was_deleted_meanwhile_is_not_found(api, provider):
    pk = api.create("/conversations", team_id=api.make_team(provider, "sequential", "Ana")["id"])["id"]
    in_another_tab = Conversation.objects.get(pk=pk)
    api.delete(f"/conversations/{pk}")
    with pytest.raises(Http404):
        delete_conversation(api.user, in_another_tab)
