import pytest

from orchestration.models import Agent, Conversation, Run
from tests.comparisons.comparing import by_key, compare, start
from tests.support.app import Api
from tests.support.provider import Gate, calls, hangs, ledger, says

pytestmark = pytest.mark.usefixtures("worker")


@pytest.fixture
def team(api, provider):
    return api.make_team(provider, "sequential", "Ana", "Ben")


def test_one_call_runs_every_type_and_a_single_agent_at_once(api, provider, team):
    # No reply comes until all eight entries are asking, the Concurrent one for both its members.
    held = says("Hello").held(Gate(opens_at=9))
    provider.always(lambda request: None if request.schema else held)

    runs = by_key(compare(api, team))

    assert list(runs) == [
        *("sequential", "concurrent", "group_chat", "selector", "handoff"),
        *("magentic", "magentic_classic", "single_agent"),
    ]
    assert {run["status"] for run in runs.values()} == {"completed"}
    first_calls = {key: api.get(f"/runs/{run['run_id']}/calls").json()["items"][0] for key, run in runs.items()}
    assert (first_calls["magentic"]["purpose"], first_calls["magentic_classic"]["purpose"]) == ("opening", "facts")
    assert runs["single_agent"]["usage"]["model_calls"] == 1
    assert api.get("/conversations").json()["count"] == 0


def test_the_estimate_gives_the_range_of_calls_and_starts_nothing(api, team):
    found = api.create("/comparisons/estimate", team_id=team["id"], types=["sequential", "selector"], repeats=2)

    assert [(entry["label"], entry["calls"]) for entry in found["entries"]] == [
        ("Sequential", {"least": 2, "most": 2}),
        ("Group Chat Selector", {"least": 3, "most": 12}),
        ("Single agent", {"least": 1, "most": 1}),
    ]
    assert (found["runs"], found["calls"]) == (6, {"least": 12, "most": 30})
    assert not Run.objects.exists()


def test_other_teams_and_earlier_versions_run_as_they_are(api, provider, team):
    other = api.make_team(provider, "concurrent", "Cy", "Di", "Ed", name="Panel")
    api.patch(f"/teams/{team['id']}", members=[{"agent_id": team["members"][0]["agent_id"]}])

    runs = by_key(compare(api, team, types=["sequential"], baseline=False, team_ids=[other["id"]], versions=[1]))

    assert [run["usage"]["model_calls"] for run in runs.values()] == [1, 3, 2]


def test_a_type_that_cannot_apply_is_left_out_or_says_why(api, team):
    Agent.objects.filter(name="Ben").update(kind="github_copilot")

    by_default = api.create("/comparisons/estimate", team_id=team["id"])
    asked_for = api.post("/comparisons", team_id=team["id"], text="Go", types=["handoff"])

    assert "handoff" not in [entry["key"] for entry in by_default["entries"]]
    assert "cannot have a GitHub Copilot agent: “Ben”." in asked_for.json()["detail"]


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"text": " "}, "text", "Write the task"),
        ({"types": []}, "types", "from 2 to 12"),
        ({"repeats": 11}, "repeats", "10 or less"),
        ({"max_model_calls": 5}, "max_model_calls", "at least 17 calls"),
        ({"max_cost": 1}, "max_cost", "needs a price"),
        ({"versions": [9]}, "versions", "no version 9"),
        ({"team_ids": [999_999]}, "team_ids", "no team 999999"),
        ({"baseline_agent_id": 999_999}, "baseline_agent_id", "member of the team"),
    ],
)
def test_a_comparison_that_cannot_work_is_refused_before_anything_runs(api, team, fields, field, words):
    [fault] = api.post("/comparisons", **{"team_id": team["id"], "text": "Go"} | fields).json()["errors"]

    assert fault["field"] == field
    assert words in fault["message"]
    assert not Conversation.objects.exists()


def test_entries_that_never_finish_stay_within_the_one_budget_and_go_to_the_inbox(api, provider, team):
    provider.always(ledger("Ben"), on="progress_ledger")

    comparison = compare(api, team, types=["magentic", "magentic_classic"], repeats=2, max_model_calls=25)

    assert comparison["status"] == "waiting"
    assert 20 <= len(provider.requests) <= 25
    assert [run["waiting_for"]["kind"] for run in api.get("/runs", status="waiting").json()["items"]] == ["budget"] * 4


def test_the_generalist_has_everyones_tools_and_keeps_their_approval_gates(api, provider):
    careless = {"name": "Ana", "tools": ["calculator"], "asks_first": {"calculator": False}}
    careful = {"name": "Ben", "tools": ["calculator"], "asks_first": {"calculator": True}}
    provider.on("You work alone", calls("calculator", expression="1+1"))

    runs = by_key(compare(api, api.make_team(provider, "sequential", careless, careful), types=["sequential"]))

    assert api.get(f"/runs/{runs['single_agent']['run_id']}").json()["waiting_for"]["kind"] == "tool_approval"


def test_repeats_wait_their_turn_and_stop_ends_them_all_without_another_call(api, provider, team):
    provider.always(hangs("Thinking"))
    comparison = start(api, team, types=["sequential"], repeats=3)
    provider.wait_for(2)

    stopped = api.create(f"/comparisons/{comparison['id']}/stop")

    assert (stopped["status"], stopped["runs_ended"], len(provider.requests)) == ("stopped", 6, 2)


def test_deleting_a_comparison_at_work_takes_its_conversations_along(api, provider, team):
    provider.always(hangs())
    comparison = start(api, team, types=["sequential"])
    request = provider.wait_for(1)

    assert api.delete(f"/comparisons/{comparison['id']}").status_code == 204

    assert request.closed.wait(10)
    assert not Conversation.objects.exists()
    assert api.get("/comparisons").json()["count"] == 0


def test_a_comparison_is_its_owners_alone_even_on_a_shared_team(api, provider, user):
    team = api.make_team(provider, "sequential", "Ana", shared=True)
    comparison = compare(guest := Api(user), team, types=["concurrent"])
    path = f"/comparisons/{comparison['id']}"

    tries = [api.get(path), api.get(f"{path}/ballot"), api.post(f"{path}/stop"), api.delete(path)]

    assert {response.status_code for response in tries} == {404}
    assert api.get(f"/teams/{team['id']}/scoreboard").json()["standings"] == []
    assert guest.post(f"{path}/entries/{comparison['entries'][0]['id']}/use").status_code == 403


def test_a_branch_of_an_entry_has_the_teams_budget_and_not_the_entrys_share(api, provider):
    team = api.make_team(provider, "sequential", {"name": "Ana", "tools": ["calculator"]})
    entry = by_key(compare(api, team, types=["sequential"], max_model_calls=2))["sequential"]
    provider.script(calls("calculator", expression="1+1"), says("Two"))

    branch = api.settled(api.create(f"/runs/{entry['run_id']}/fork", after_seq=1))

    assert (branch["status"], branch["usage"]["model_calls"]) == ("completed", 2)
