"""Each remedy that an error names is followed, and Retry then finishes without paying for a turn twice."""

import pytest

from tests.comparisons.comparing import by_key, compare
from tests.support.app import Api
from tests.support.provider import calls, fails, says

pytestmark = pytest.mark.usefixtures("worker")


def retry(api, run):
    return api.settled(api.create(f"/runs/{run['id']}/retry"))


def last_agent(team):
    return f"/agents/{team['members'][-1]['agent_id']}"


def give_another_model(api, provider, team):
    api.patch(last_agent(team), llm_configuration_id=api.make_configuration(provider, model="better")["id"])


def take_its_tools_away(api, provider, team):
    api.patch(last_agent(team), tools=[])


@pytest.mark.parametrize("remedy", [give_another_model, take_its_tools_away])
@pytest.mark.parametrize("team_type", ["sequential", "group_chat"])
def test_a_model_that_takes_no_tools(api, provider, remedy, team_type):
    cy = {"name": "Cy", "tools": ["calculator"]}
    team = api.make_team(provider, team_type, "Ana", "Ben", cy, tool_agent_extra_turns=True)
    refusal = fails(400, "mock does not support tools")
    provider.always(lambda request: refusal if request.body.get("tools") and request.body["model"] == "mock" else None)
    run = api.ask(team)
    assert "tools" in run["error"]
    remedy(api, provider, team)
    run = retry(api, run)
    assert (run["ok"], len(provider.requests)) == (True, 4)
    assert [event["member"] for event in api.events(run, "turn_completed")] == ["Ana", "Ben", "Cy"]


@pytest.mark.parametrize(
    ("failure", "named"),
    [
        ([calls("calculator", expression="1")] * 26, "a model that is better with tools"),
        ([says("", finish="length")], "token limit"),
        ([fails(404, "No such model")], "Check the Base URL"),
    ],
)
def test_another_model_is_taken_up(api, provider, failure, named):
    team = api.make_team(provider, "sequential", "Ana", {"name": "Ben", "tools": ["calculator"]})
    provider.script("First.", *failure)
    run = api.ask(team)
    assert named in run["error"]
    give_another_model(api, provider, team)
    paid = len(provider.requests)
    assert retry(api, run)["ok"]
    assert [request.body["model"] for request in provider.requests[paid:]] == ["better"]


def test_an_agent_with_no_model_is_given_one(api, provider):
    team = api.make_team(provider, "sequential", "Ana", {"name": "Ben", "llm_configuration_id": None})
    run = api.ask(team)
    assert "Choose one for the agent, then Retry" in run["error"]
    give_another_model(api, provider, team)
    assert (retry(api, run)["ok"], len(provider.requests)) == (True, 2)


@pytest.mark.parametrize("where", ["team", "workflow", "team in a workflow"])
def test_max_cost_is_cleared(api, provider, where):
    team = api.make_team(provider, "sequential", "Ana", max_cost=None if where == "workflow" else 1)
    nodes = [{"key": "work", "kind": "team", "team_id": team["id"]}]
    flow = api.create("/workflows", name="Flow", nodes=nodes, max_cost=1 if where == "workflow" else None)
    subject = {"team_id": team["id"]} if where == "team" else {"workflow_id": flow["id"]}
    run = api.ask({"conversation_id": api.create("/conversations", **subject)["id"]})
    assert "clear Max Cost" in run["error"]
    api.patch(f"/workflows/{flow['id']}" if where == "workflow" else f"/teams/{team['id']}", max_cost=None)
    assert retry(api, run)["ok"]


@pytest.mark.parametrize("remedy", [give_another_model, take_its_tools_away])
def test_a_comparisons_single_agent_follows_the_team_that_it_is_made_of(api, provider, remedy):
    team = api.make_team(provider, "sequential", {"name": "Ana", "tools": ["calculator"]})
    refusal = fails(400, "mock does not support tools")
    provider.always(lambda request: refusal if request.body.get("tools") and request.body["model"] == "mock" else None)
    entry = by_key(compare(api, team, types=["sequential"]))["single_agent"]
    remedy(api, provider, team)
    assert retry(api, {"id": entry["run_id"]})["ok"]


def test_a_branch_gets_a_larger_model(api, provider):
    small, large = (api.make_configuration(provider, model=name)["id"] for name in ("small", "large"))
    node = {"key": "sort", "kind": "branch", "options": [{"label": "A"}, {"label": "B", "when": "Bees"}]}
    flow = api.create("/workflows", name="Flow", nodes=[node | {"judge_id": small}])
    provider.always(lambda request: fails(404) if request.body["model"] == "small" else None)
    run = api.ask({"conversation_id": api.create("/conversations", workflow_id=flow["id"])["id"]})
    api.patch(f"/workflows/{flow['id']}", nodes=[node | {"judge_id": large}])
    assert (run["status"], retry(api, run)["status"]) == ("failed", "completed")


def test_texts_stay_as_they_were_and_a_private_agents_changes_are_not_taken_up(api, user, provider):
    team = api.make_team(provider, "sequential", {"name": "Ana", "system_message": "Old words"}, shared=True)
    guest = Api(user)
    provider.script(fails(401), fails(401))
    own, guests = api.ask(team), guest.ask(team)
    api.patch(f"/teams/{team['id']}", shared=False)
    api.patch(last_agent(team), system_message="New words")
    give_another_model(api, provider, team)
    retry(api, own), retry(guest, guests)
    assert [(each.body["model"], "Old words" in each.system) for each in provider.requests[2:]] == [
        ("better", True),
        ("mock", True),
    ]
