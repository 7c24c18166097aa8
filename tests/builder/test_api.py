import pytest

from tests.support.app import Api

DEFAULTS = {
    "team_type": "sequential",
    "user_routes_to": None,
    "max_rounds": None,
    "tool_agent_extra_turns": False,
    "selector_max_history_messages": 10,
    "result_agent_id": None,
    "coordinator_agent_id": None,
    "handoff_rules": {},
    "max_handoffs": 20,
    "max_stall_count": 5,
    "max_reset_count": 3,
    "max_round_count": None,
    "enable_plan_review": False,
    "auto_approve_plans": False,
    "progress_ledger_retry_count": 3,
    "planning": "quick",
    "max_parallel_workers": 4,
    "interaction_mode": "supervised",
    "on_input_needed": None,
    "pause_between_turns": None,
    "max_autonomous_responses": 3,
    "auto_response": "Carry on with your best judgement.",
    "max_model_calls": 100,
    "max_cost": None,
}


@pytest.fixture
def ids(api):
    return [api.create("/agents", name=name)["id"] for name in ("Ana", "Ben")]


@pytest.fixture
def team(api, ids):
    return api.create("/teams", name="Desk", members=[{"agent_id": pk} for pk in ids])


def test_a_field_left_out_reads_back_as_its_default(team):
    assert {name: team[name] for name in DEFAULTS} == DEFAULTS


def test_every_field_reads_back_as_it_was_given_and_null_restores_a_default(api, ids, team):
    ana, ben = ids
    counts = [name for name, default in DEFAULTS.items() if type(default) is int]
    fields = {
        **dict.fromkeys([*counts, "max_rounds", "max_round_count"], 7),
        **dict.fromkeys(["tool_agent_extra_turns", "enable_plan_review", "auto_approve_plans", "published"], True),
        "members": [
            {"agent_id": ben, "role": "Edits", "routes_to": "user"},
            {"agent_id": ana, "role": "", "routes_to": ben},
        ],
        "team_type": "magentic",
        "user_routes_to": ana,
        "result_agent_id": ana,
        "coordinator_agent_id": ana,
        "handoff_rules": {str(ana): [ben], str(ben): []},
        "planning": "thorough",
        "interaction_mode": "autonomous",
        "on_input_needed": "wait",
        "pause_between_turns": False,
        "auto_response": "Go on.",
        "max_cost": 0.25,
        "max_stall_count": 0,
    }
    path = f"/teams/{team['id']}"
    assert api.patch(path, **fields).status_code == 200
    (listed,) = api.get("/teams").json()["items"]
    assert {name: listed[name] for name in fields} == fields
    assert api.patch(path, max_stall_count=None).json()["max_stall_count"] == 5


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("max_roundz", 3),
        ("team_type", "swarm"),
        ("name", "a\x00"),
        ("name", None),
        ("members", []),
        ("max_stall_count", -1),
        ("max_round_count", 0),
        ("max_rounds", True),
        ("max_rounds", 1.5),
        ("max_model_calls", 2**40),
        ("max_cost", -0.5),
        ("max_cost", "NaN"),
        ("coordinator_agent_id", 10**9),
        ("result_agent_id", 10**9),
        ("user_routes_to", 10**30),
        ("handoff_rules", {"someone": []}),
        ("handoff_rules", {"999999": []}),
    ],
)
def test_a_wrong_field_is_named_in_a_422(api, team, field, value):
    response = api.patch(f"/teams/{team['id']}", **{field: value})
    assert response.status_code == 422
    assert field in response.text


@pytest.mark.parametrize(("field", "value"), [("rol", "x"), ("routes_to", "everyone"), ("agent_id", 10**9)])
def test_a_wrong_field_of_a_member_is_named_too(api, ids, field, value):
    response = api.post("/teams", name="Desk", members=[{"agent_id": ids[0], field: value}])
    assert response.status_code == 422
    assert field in response.text


def test_an_agent_from_creation_to_deletion(api, ids, team):
    path = f"/agents/{ids[0]}"
    changed = api.patch(path, tools=["calculator", "ask_user"], asks_first={"calculator": True}).json()
    assert (changed["name"], changed["kind"], changed["tools"]) == ("Ana", "model", ["calculator", "ask_user"])
    assert api.patch(path, tools=[]).json()["asks_first"] == {}
    refusal = api.delete(path)
    assert refusal.status_code == 409 and "Desk" in refusal.text
    assert api.delete(f"/teams/{team['id']}").status_code == api.delete(path).status_code == 204
    assert api.get("/agents").json()["count"] == 1


def test_a_change_to_an_old_revision_is_a_conflict(api, team):
    statuses = [api.patch(f"/teams/{team['id']}", name=name, revision=team["revision"]).status_code for name in "AB"]
    assert statuses == [200, 409]


def test_the_check_and_the_history(api, team):
    path = f"/teams/{team['id']}"
    api.patch(path, team_type="selector")
    check = api.get(f"{path}/check").json()
    assert check["model_calls"] == {"least": 3, "most": 12}
    assert [finding["code"] for finding in check["findings"]] == ["no_model", "empty_role"]
    first = api.get(f"{path}/versions").json()["items"][-1]
    assert api.create(f"{path}/versions/{first['id']}/restore")["team_type"] == "sequential"


def test_someone_else_can_run_a_shared_team_but_not_change_it_or_reach_its_agents(api, user, provider, worker):
    team, guest = api.make_team(provider, "sequential", "Ana"), Api(user)
    path = f"/teams/{team['id']}"
    assert guest.get(path).status_code == guest.patch(path, name="Mine").status_code == 404

    api.patch(path, shared=True)
    assert guest.ask(team)["status"] == "completed"
    assert {guest.patch(path, name="Mine").status_code, guest.delete(path).status_code} == {403}
    assert guest.get(f"{path}/versions").status_code == 403
    assert guest.get(f"/agents/{team['members'][0]['agent_id']}").status_code == 404
    assert guest.create(f"{path}/duplicate")["owner_id"] == user.pk
