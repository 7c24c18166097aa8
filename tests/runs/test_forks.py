import pytest

from tests.support.provider import Gate, calls, ledger, opening, picks, says
from tests.support.services import wait_until

pytestmark = pytest.mark.usefixtures("worker")


def fork(api, run, event, **changes):
    return api.settled(api.create(f"/runs/{run['id']}/fork", after_seq=event["seq"], **changes))


def said(api, run):
    return [(turn["member"], turn["text"]) for turn in api.events(run, "turn_completed")]


def test_a_fork_reuses_earlier_turns_for_free_and_leaves_the_original_untouched(api, provider):
    provider.script("Hello", "Hi", "a1", "b1", "b2", "a3", "b3")
    run = api.ask(api.ask(api.make_team(provider, "sequential", "Ana", "Ben"), "Earlier"), "Now")
    before = api.events(run)
    branch = fork(api, run, api.events(run, "turn_completed")[0])
    assert (said(api, branch), branch["usage"]["model_calls"]) == ([("Ana", "a1"), ("Ben", "b2")], 1)
    assert provider.requests[-1].messages == provider.requests[-2].messages
    assert (branch["parent_id"], api.events(run)) == (run["id"], before)

    api.delete(f"/conversations/{run['conversation_id']}")
    api.ask(branch, "Later")
    assert all(text in provider.requests[-1].text for text in ("Earlier", "a1", "b2"))


def test_an_edited_reply_is_what_the_next_member_sees(api, provider):
    provider.script("Original")
    run = api.ask(api.make_team(provider, "sequential", "Ana", "Ben"))
    branch = fork(api, run, api.events(run, "turn_completed")[0], text="Mine")
    assert said(api, branch)[0] == ("Ana", "Mine")
    assert "Mine" in provider.requests[-1].last and "Original" not in provider.requests[-1].text


def test_an_edited_message_is_sent_again(api, provider):
    run = api.ask(api.make_team(provider, "sequential", "Ana"), "Cats")
    branch = fork(api, run, api.events(run, "user_message")[0], text="Dogs")
    assert (provider.requests[-1].last, api.events(branch, "user_message")[0]["text"]) == ("Dogs", "Dogs")


@pytest.mark.parametrize("team_type", ["sequential", "concurrent", "group_chat", "selector", "handoff", "magentic"])
def test_another_member_can_be_made_to_speak_next(api, provider, team_type):
    provider.on("speaker_choice", picks("Ana"))
    run = api.ask(api.make_team(provider, team_type, "Ana", "Ben", "Cy"))
    made = len(provider.requests)
    branch = fork(api, run, api.events(run, "turn_completed")[0], next_speaker="cy")
    assert "You are Cy" in provider.requests[made].system and branch["status"] == "completed"


@pytest.mark.parametrize("kind", ["plan_created", "turn_completed"])
def test_an_edited_plan_holds_from_the_fork_on(api, provider, kind):
    provider.script(opening("Ana", plan="Old plan"))
    run = api.ask(api.make_team(provider, "magentic", "Lead", "Ana"))
    made = len(provider.requests)
    provider.on("progress_ledger", ledger("Ana"))
    fork(api, run, api.events(run, kind)[0], plan="New plan")
    assert all("New plan" in request.text and "Old plan" not in request.text for request in provider.requests[made:])
    assert provider.requests[made].schema == "progress_ledger"


def test_no_tool_runs_again_even_in_a_turn_that_was_under_way_beside_the_fork(api, provider):
    gate = Gate()
    provider.on("You are Ben", calls("calculator", expression="1+1"), says("Two").held(gate))
    run = api.send(api.make_team(provider, "concurrent", "Ana", {"name": "Ben", "tools": ["calculator"]}))
    wait_until(lambda: api.events(run, "turn_completed"), "the first turn")
    gate.release()
    api.settled(run)
    branch = fork(api, run, api.events(run, "turn_completed")[0], text="Mine")
    assert (branch["output"], branch["usage"]["model_calls"]) == ("## Ana\n\nMine\n\n## Ben\n\nTwo", 0)


def test_a_fork_of_a_waiting_run_asks_for_itself(api, provider):
    run = api.ask(api.make_team(provider, "magentic", "Lead", "Ana", enable_plan_review=True))
    branch = fork(api, run, api.events(run, "input_requested")[0])
    assert [event["request_id"] for event in api.events(branch, "input_requested")] == [branch["waiting_for"]["id"]]
    assert (api.respond(branch, "approve")["status"], api.settled(run)["status"]) == ("completed", "waiting")


@pytest.mark.parametrize("change", [{"plan": "x"}, {"next_speaker": "Nobody"}, {"text": " "}, {"after_seq": 999}])
def test_a_change_that_does_not_apply_is_refused_and_makes_no_branch(api, provider, change):
    run = api.ask(api.make_team(provider, "sequential", "Ana"))
    response = api.post(f"/runs/{run['id']}/fork", **{"after_seq": 1} | change)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, *change)
    assert api.get("/conversations").json()["count"] == 1


@pytest.mark.parametrize(
    ("team_type", "kind"), [("selector", "speaker_selected"), ("magentic", "progress_ledger_updated")]
)
def test_a_chosen_speaker_replaces_the_choice_that_the_team_had_made(api, provider, team_type, kind):
    run = api.ask(api.make_team(provider, team_type, "Ana", "Ben", "Cy"))
    made = len(provider.requests)
    branch = fork(api, run, api.events(run, kind)[-1], next_speaker="Cy")
    assert "You are Cy" in provider.requests[made].system
    assert [member for member, _ in said(api, branch)][-2:] == ["Cy", "Ana"]


def test_a_fork_at_a_question_asks_it_again(api, provider):
    provider.script(calls("ask_user", question="Which colour?"))
    run = api.respond(
        api.ask(api.make_team(provider, "sequential", {"name": "Ana", "tools": ["ask_user"]})), "reply", text="Red"
    )
    api.respond(fork(api, run, api.events(run, "input_requested")[0]), "reply", text="Blue")
    assert provider.requests[-1].last == "Blue"
