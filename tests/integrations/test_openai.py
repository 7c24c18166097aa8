import base64

import openai
import pytest

from tests.support.provider import Gate, breaks_off, calls, fails, ledger, opening, says
from tests.support.services import wait_until
from tests.tools.chat import stored

from .calling import GATED, make_team, make_workflow, openai_client, runs_of, settled

GO = [{"role": "user", "content": "Go"}]
LIVE = {"stream": True, "stream_options": {"live": True, "include_usage": True}}


def complete(site, team, messages=GO, **fields):
    return openai_client(site).chat.completions.create(model=str(team["id"]), messages=messages, **fields)


def pieces(stream):
    return (chunk.choices[0].delta.content for chunk in stream if chunk.choices and chunk.choices[0].delta.content)


def read(reply):
    """The text, the finish reason and the `teamsite` object of an answer, whole or streamed."""
    if not isinstance(reply, openai.Stream):
        return reply.choices[0].message.content, reply.choices[0].finish_reason, reply.teamsite
    chunks = [chunk for chunk in reply if chunk.choices]
    return "".join(pieces(chunks)), chunks[-1].choices[0].finish_reason, chunks[-1].teamsite


def test_the_models_are_the_teams_and_workflows_that_one_may_use(site, provider):
    team = make_team(site, provider)
    flow = f"workflow-{make_workflow(site, team)['id']}"
    client, stranger = openai_client(site), openai_client(site, site.person().token)
    assert {str(team["id"]), flow} <= {model.id for model in client.models.list()}
    assert client.models.retrieve(flow).name == "Flow"
    assert not {str(team["id"]), flow} & {model.id for model in stranger.models.list()}
    with pytest.raises(openai.NotFoundError) as refusal:
        stranger.chat.completions.create(model=str(team["id"]), messages=GO)
    assert refusal.value.code == "model_not_found"
    with pytest.raises(openai.AuthenticationError):
        openai_client(site, "wrong").models.list()
    provider.script("Through the workflow.")
    assert complete(site, {"id": flow}).choices[0].message.content == "Through the workflow."


def test_the_reply_is_the_result_alone_with_the_usage_of_the_whole_run(site, provider):
    provider.script(says("Draft", usage=(10, 5)), says("Final", usage=(20, 7, 4)))
    reply = complete(site, make_team(site, provider, "Ana", "Ben"), temperature=0.2, max_tokens=5, user="x", tools=[])
    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == ("Final", "stop")
    assert (reply.usage.total_tokens, reply.usage.prompt_tokens_details.cached_tokens) == (42, 4)
    assert [each["title"] for each in site.api.get("/conversations").json()["items"]] == ["Go"]


def test_unknown_usage_is_not_zero(site, provider):
    provider.script(says("Hi", usage=None))
    assert complete(site, make_team(site, provider)).usage is None


@pytest.mark.parametrize("team_type", ["sequential", "concurrent", "group_chat", "selector", "handoff", "magentic"])
def test_earlier_messages_are_the_history(site, provider, team_type):
    messages = [
        {"role": "system", "content": "Answer in French."},
        {"role": "user", "content": "Ten ideas, please."},
        {"role": "assistant", "content": "6. Kites"},
        {"role": "user", "content": [{"type": "text", "text": "Expand number 6."}]},
    ]
    reply = complete(site, make_team(site, provider, "Ana", "Ben", team_type=team_type), messages)
    assert reply.teamsite["ok"] is True
    for request in provider.requests:
        assert all(words in request.text for words in ("Answer in French.", "6. Kites", "Expand number 6."))


def test_the_odd_shapes_that_front_ends_send_are_understood(site, provider):
    thought = [{"type": "reasoning", "text": "Pondering"}, {"type": "text", "text": "Hello there"}]
    messages = [
        {"role": "user", "name": "x", "content": [{"type": "image_url", "image_url": "https://example.com/a.png"}]},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "assistant", "content": thought},
        {"role": "user", "content": [{"type": "input_text", "text": "Go on"}]},
        {"role": "assistant", "content": ""},
    ]
    complete(site, make_team(site, provider), messages)
    [request] = provider.requests
    assert [words in request.text for words in ("Hello there", "Go on", "Pondering")] == [True, True, False]


def test_a_file_in_the_last_message_is_attached(site, provider):
    data = "data:text/plain;base64," + base64.b64encode(b"The key is behind the clock.").decode()
    content = [{"type": "text", "text": "Where?"}, {"type": "file", "file": {"filename": "a.txt", "file_data": data}}]
    complete(site, make_team(site, provider), [{"role": "user", "content": content}])
    assert "behind the clock" in provider.requests[0].text


def test_the_file_of_a_refused_message_is_not_kept(site, provider):
    before, half = stored(site), {"type": "text", "text": "x" * 150_000}
    file = {"type": "file", "file": {"file_data": "data:text/plain;base64,SGk="}}
    with pytest.raises(openai.BadRequestError, match="200,000"):
        complete(site, make_team(site, provider), [{"role": "user", "content": [half, half, file]}])
    assert stored(site) == before


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"messages": []}, "must be the user's"),
        ({"messages": [*GO, {"role": "assistant", "content": "Hi"}]}, "must be the user's"),
        ({"messages": [{"role": "user", "content": " "}]}, "Write a message"),
        ({"messages": [{"role": "user", "content": "x" * 200_001}]}, "200,000"),
        ({"messages": [{"role": "user", "content": "\0"}, *GO]}, "NUL"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a.png"}}]}]}, "data:"),
        ({"n": 2}, "n must be 1"),
    ],
)
def test_a_bad_request_is_refused_and_leaves_no_conversation(site, provider, fields, words):
    with pytest.raises(openai.BadRequestError, match=words):
        complete(site, make_team(site, provider), **fields)
    assert site.api.get("/conversations").json()["count"] == 0


@pytest.mark.parametrize("team_type", ["sequential", "group_chat"])
def test_when_asked_the_last_turn_streams_while_it_is_written(site, provider, team_type):
    gate = Gate()
    provider.script("A draft.", says("Half and half.").held(gate, after="Half"))
    team = make_team(site, provider, "Ana", "Ben", team_type=team_type)
    stream = complete(site, team, **LIVE)
    assert next(pieces(stream)) == "Half"
    gate.release()
    *rest, last = stream
    assert "".join(pieces(rest)) == " and half."
    assert (rest[-1].choices[0].finish_reason, last.usage.total_tokens) == ("stop", 30)


def test_a_ledger_in_place_of_the_final_answer_is_not_streamed(site, provider):
    provider.script(opening("Ben", done=True), says(ledger(done=True).text, pace=0.01), "Plain words.")
    team = make_team(site, provider, "Ana", "Ben", team_type="magentic")
    assert read(complete(site, team, **LIVE))[0] == "Plain words."


def test_words_before_a_tool_call_are_not_streamed(site, provider):
    provider.script(says("Let me see.").and_calls("calculator", expression="1+1"), "It is 2.")
    team = make_team(site, provider, {"name": "Ana", "tools": ["calculator"]})
    assert "".join(pieces(complete(site, team, **LIVE))) == "It is 2."


def test_a_stream_shows_progress_and_then_the_result_even_if_the_model_breaks_off(site, provider):
    gate = Gate()
    provider.script(breaks_off("One thing").held(gate, after="One"), "Another thing.")
    stream = complete(site, make_team(site, provider), stream=True)
    progress = (getattr(chunk.choices[0].delta, "reasoning_content", "") for chunk in stream)
    assert next(filter(None, progress)) == "Ana is writing\n\n"
    assert gate.reached.wait(60)
    gate.release()
    assert list(pieces(stream)) == ["Another thing."]


def test_a_live_reply_that_starts_over_is_never_joined_to_its_first_attempt(site, provider):
    gate, team = Gate(), make_team(site, provider)
    provider.script(breaks_off("One thing").held(gate, after="One"), "Another thing.")
    text = pieces(complete(site, team, **LIVE))
    assert next(text) == "One"
    gate.release()
    with pytest.raises(openai.APIError, match="began its reply again"):
        list(text)


@pytest.mark.parametrize("stream", [False, True])
def test_a_run_that_needs_a_person_is_an_error_with_a_link_and_can_be_collected(site, provider, stream):
    provider.script(calls("calculator", expression="1+1"), "It is 2.")
    team, fields = make_team(site, provider, GATED), {"stream": stream, "extra_headers": {"Idempotency-Key": "sum"}}
    with pytest.raises(openai.APIError, match="needs you") as refusal:
        list(complete(site, team, **fields))
    [run] = runs_of(site)
    error = refusal.value.body
    assert (error["code"], error["teamsite"]["ok"], run["status"]) == ("run_waiting", None, "waiting")
    assert error["message"].endswith(f"{site.url}/conversations/{run['conversation_id']}/")

    site.create(f"/runs/{run['id']}/respond", request_id=error["teamsite"]["waiting_for"]["id"], action="approve")
    assert read(complete(site, team, **fields))[0] == "It is 2."


@pytest.mark.parametrize("fields", [{}, {"stream": True}, LIVE], ids=["whole", "streamed", "live"])
def test_shortfalls_follow_the_result_for_a_person_and_stand_apart_for_a_program(site, provider, fields):
    provider.script(says("```python\nprint(", finish="length", pace=0.1))
    text, finish_reason, facts = read(complete(site, make_team(site, provider), **fields))
    [shortfall] = facts["shortfalls"]
    assert (finish_reason, facts["ok"], shortfall["kind"]) == ("length", False, "cut_off")
    assert text.startswith(f"```python\nprint(\n```\n\n---\n\nThis run fell short:\n- {shortfall['text']}\n")


def test_a_reply_that_is_to_be_json_stays_json_when_the_run_falls_short(site, provider):
    provider.script(says("Half", finish="length"), '{"answer": 2}')
    team = make_team(site, provider, "Ana", "Ben")
    text, _, facts = read(complete(site, team, response_format={"type": "json_object"}))
    assert (text, facts["ok"]) == ('{"answer": 2}', False)


@pytest.mark.parametrize("team_type", ["sequential", "group_chat"])
def test_a_last_turn_that_is_not_the_result_is_not_streamed(site, provider, team_type):
    provider.script("The draft.", says("Far too long.", pace=0.1))
    team = make_team(site, provider, "Ana", "Ben", team_type=team_type)
    site.api.patch(f"/teams/{team['id']}", json={"result_agent_id": team["members"][0]["agent_id"]})
    assert read(complete(site, team, **LIVE))[0] == "The draft."


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_run_is_an_error_that_the_client_does_not_repeat(site, provider, stream):
    provider.always(fails(401))
    with pytest.raises(openai.APIError, match="Ana") as failure:
        list(complete(site, make_team(site, provider), stream=stream))
    assert (failure.value.code, len(runs_of(site))) == ("run_failed", 1)


def test_a_retry_after_a_timeout_joins_the_run_that_it_started(site, provider):
    gate, team = Gate(), make_team(site, provider)
    provider.script(says("Worth the wait.").held(gate))
    client = site.client(event_hooks={"request": [lambda sent: gate.reached.is_set() and gate.release()]})
    impatient = openai_client(site).with_options(http_client=client, timeout=0.5, max_retries=10)
    reply = impatient.chat.completions.create(model=str(team["id"]), messages=GO)
    assert (reply.choices[0].message.content, len(runs_of(site))) == ("Worth the wait.", 1)


def test_an_idempotency_key_gives_the_same_run_again(site, provider):
    team, key = make_team(site, provider), {"Idempotency-Key": "order-7"}
    assert complete(site, team, extra_headers=key).id == complete(site, team, extra_headers=key).id
    with pytest.raises(openai.BadRequestError, match="different request"):
        complete(site, team, [{"role": "user", "content": "Other"}], extra_headers=key)
    assert complete(site, team).id != complete(site, team).id


def test_closing_the_stream_stops_the_run(site, provider):
    provider.script(says("Half and half").held(Gate(), after="Half"))
    with complete(site, make_team(site, provider), stream=True):
        provider.wait_for()
    wait_until(provider.requests[0].closed.is_set, "the provider's stream to close")
    assert settled(site, runs_of(site)[0]["id"])["status"] == "stopped"


def test_a_stream_with_an_idempotency_key_can_be_joined_again(site, provider):
    gate, team = Gate(), make_team(site, provider)
    provider.script(says("Half and half").held(gate, after="Half"))
    fields = {"extra_headers": {"Idempotency-Key": "order-8"}, **LIVE}
    with complete(site, team, **fields) as lost:
        next(pieces(lost))
    again = pieces(complete(site, team, **fields))
    assert next(again) == "Half"
    gate.release()
    assert ("".join(again), len(provider.requests)) == (" and half", 1)


def test_other_calls_are_refused_in_the_same_shape(site):
    client = site.client(headers={"Authorization": f"Bearer {site.token}"})
    answers = [
        client.post("/v1/embeddings"),
        client.get("/v1/chat/completions"),
        client.post("/v1/chat/completions", content=b"{"),
        client.get("/v1/models", headers={"Host": "elsewhere.example"}),
    ]
    assert [(each.status_code, each.json()["error"]["code"]) for each in answers] == [
        (404, "unknown_url"),
        (405, "method_not_allowed"),
        (400, "invalid_request"),
        (400, "unknown_host"),
    ]
