import json
import re
from pathlib import Path

import pytest

from tests.support.replies import Gate, branches, fails, finishes, picks, says
from tests.workflows.building import node

MANUAL = Path(__file__).parents[2] / "docs" / "workflows.md"


@pytest.fixture
def model(site, provider):
    return site.create("/llm-configurations", name="Test", base_url=provider.url, model="test-model")["id"]


@pytest.fixture
def agent(site, model):
    def create(name):
        return site.create("/agents", name=name, system_message=f"You are {name}.", llm_configuration_id=model)["id"]

    return create


def team_node(site, key, *after, members, **settings):
    team = site.create("/teams", name=key, members=[{"agent_id": each} for each in members], **settings)
    return node(key, *after, kind="team", team_id=team["id"])


def settled(site, run):
    return site.api.get(f"/runs/{run['id']}?wait=60").json()


def send(site, text, *nodes, **settings):
    workflow = site.create("/workflows", **{"name": "Flow", "nodes": nodes} | settings)
    conversation = site.create("/conversations", workflow_id=workflow["id"])
    return settled(site, site.create(f"/conversations/{conversation['id']}/messages", text=text))


def respond(site, run, action, **answer):
    site.create(f"/runs/{run['id']}/respond", request_id=run["waiting_for"]["id"], action=action, **answer)
    return settled(site, run)


def states(site, run):
    events = site.api.get(f"/runs/{run['id']}/events").json()["items"]
    return {event["node"]: event["state"] for event in events if event["type"] == "node_completed"}


def test_a_workflow_is_created_changed_exported_and_deleted(site, agent):
    created = site.create("/workflows", name="Flow", nodes=[node("a", kind="agent", agent_id=agent("Ana"))])
    url = f"/workflows/{created['id']}"

    changed = site.api.patch(url, json={"nodes": [*created["nodes"], node("b", "a")], "revision": 1}).json()
    assert changed["nodes"][1]["after"] == [{"node": "a", "option": None}]
    assert site.api.patch(url, json={"name": "Late", "revision": 1}).status_code == 409
    assert site.person().api.get(url).status_code == 404

    file = site.api.get(f"{url}/export").content
    imported = site.api.post("/workflows/import", content=file).json()
    assert site.api.get(f"/workflows/{imported['id']}/export").content == file
    assert site.api.delete(url).status_code == 204
    assert [each["id"] for each in site.api.get("/workflows").json()["items"]] == [imported["id"]]


@pytest.mark.parametrize(("faulty", "words"), [(node("loop", "loop"), "“Loop”"), (node("a", colour=1), "colour")])
def test_a_fault_is_a_422_that_names_it(site, faulty, words):
    response = site.api.post("/workflows", json={"name": "Flow", "nodes": [faulty]})

    assert response.status_code == 422
    assert words in str(response.json())


def test_the_manuals_example_takes_one_branch_and_ends_with_the_edited_text(site, provider, agent):
    example = json.loads(re.search(r"```json(.+?)```", MANUAL.read_text(), re.DOTALL)[1])
    example["nodes"][1]["team_id"] = team_node(site, "billing", members=[agent("Ana")])["team_id"]
    example["nodes"][2]["agent_id"] = agent("Ben")

    run = respond(site, send(site, "My INVOICE is wrong", **example), "approve", text="Refunded.")

    assert states(site, run) == {"sort": "done", "billing": "done", "general": "skipped", "check": "done"}
    assert (run["output"], len(provider.requests)) == ("Refunded.", 1)


def test_independent_nodes_run_together_and_results_are_not_expanded_again(site, provider, agent):
    both = Gate(opens_at=2)
    provider.on("You are Ana.", says("{{input}}").held(both))
    provider.on("You are Ben.", says("B").held(both))
    ana, ben = (node(name.lower(), kind="agent", agent_id=agent(name)) for name in ("Ana", "Ben"))

    run = send(
        site, "Go", ana, ben, node("join", kind="agent", agent_id=agent("Cy"), input="{{input}}: {{ana}}+{{ben}}")
    )

    assert run["status"] == "completed"
    assert provider.requests[-1].last.endswith("Go: {{input}}+B")


@pytest.mark.parametrize(("message", "legal"), [("A risk", "done"), ("All fine", "skipped")])
def test_the_work_goes_on_after_an_optional_step(site, agent, message, legal):
    ana = {"kind": "agent", "agent_id": agent("Ana")}
    sort = node("sort", kind="branch", options=[{"label": "Yes", "when": "risk"}, {"label": "No"}])
    check = node("legal", {"node": "sort", "option": "Yes"}, **ana)

    run = send(site, message, sort, check, node("publish", "legal", {"node": "sort", "option": "No"}, **ana))

    assert states(site, run) == {"sort": "done", "legal": legal, "publish": "done"}


def test_a_model_chooses_the_branch(site, provider, model):
    provider.script(branches("Calm"))
    sort = node("sort", kind="branch", judge_id=model, options=[{"label": "Angry"}, {"label": "Calm"}])

    run = send(site, "Hello", sort, node("escalate", {"node": "sort", "option": "Angry"}))

    assert (run["status"], states(site, run)["escalate"]) == ("completed", "skipped")


def test_a_rejection_blocks_everything_after_it(site, provider, agent):
    run = send(site, "Go", node("ask"), node("act", "ask", kind="agent", agent_id=agent("Ana")), node("end", "act"))

    run = respond(site, run, "deny", text="Too early")

    assert states(site, run) == {"ask": "rejected", "act": "blocked", "end": "blocked"}
    assert "Too early" in run["output"]
    assert not provider.requests


def test_a_selector_keeps_its_coordinator_and_a_magentic_team_its_plan_review(site, provider, agent):
    members = [agent("Ana"), agent("Ben")]
    provider.on("speaker_choice", picks("Ben"), finishes())
    provider.on("You are Ben.", "Ben’s view")
    talk = team_node(site, "talk", members=members, team_type="selector")
    plan = team_node(site, "plan", "talk", members=members, team_type="magentic", enable_plan_review=True)

    run = send(site, "Go", talk, plan)

    assert run["waiting_for"]["kind"] == "plan_review"
    assert "Ben’s view" in provider.requests[-1].text
    assert respond(site, run, "approve")["status"] == "completed"


def test_retry_repeats_only_the_node_that_failed(site, provider, agent):
    provider.script("First", fails(401), "Second")
    ana = agent("Ana")
    run = send(site, "Go", node("a", kind="agent", agent_id=ana), node("b", "a", kind="agent", agent_id=ana))
    assert run["status"] == "failed"

    run = settled(site, site.create(f"/runs/{run['id']}/retry"))

    assert (run["output"], len(provider.requests)) == ("Second", 3)


def test_the_default_budget_lets_a_long_workflow_finish_and_a_set_one_stops_it(site, agent):
    pair = team_node(site, "pair", members=[agent("Ana"), agent("Ben")], team_type="concurrent")["team_id"]
    nodes = [node(f"n{at}", *[f"n{at - 1}"][:at], kind="team", team_id=pair, input="Go") for at in range(51)]

    finished, capped = send(site, "Go", *nodes), send(site, "Go", *nodes, max_model_calls=4)

    assert (finished["status"], finished["usage"]["model_calls"]) == ("completed", 102)
    assert (capped["waiting_for"]["kind"], capped["usage"]["model_calls"]) == ("budget", 4)
