"""All six team types on a real model. It costs money, so it runs only when TEAMSITE_TEST_HOSTED is set."""

import os

import pytest

from orchestration.configurations.from_environment import import_from_environment

pytestmark = pytest.mark.skipif(
    not os.environ.get("TEAMSITE_TEST_HOSTED"), reason="Set TEAMSITE_TEST_HOSTED=1, as docs/providers.md describes."
)

ROLES = {
    "Host": "Receives the question, has the others answer it, and states the result.",
    "Geographer": "Answers questions about places.",
    "Checker": "Checks the answer and states it again in one sentence.",
}


@pytest.mark.parametrize("team_type", ["sequential", "concurrent", "group_chat", "selector", "handoff", "magentic"])
def test_the_team_answers_a_plain_question(api, worker, team_type):
    assert import_from_environment(), "Set OPENAI_API_KEY and OPENAI_MODEL, or the three AZURE_OPENAI_ variables."
    agents = [api.create("/agents", name=name, default_role=role) for name, role in ROLES.items()]
    members = [{"agent_id": agent["id"]} for agent in agents]
    team = api.create("/teams", name="Quiz", team_type=team_type, members=members, max_model_calls=30)
    run = api.send(team, "What is the capital of Australia? Answer in one sentence.")
    while run["status"] in ("queued", "running"):
        run = api.get(f"/runs/{run['id']}", wait=30).json()
    assert (run["status"], run["stop_reason"]) == ("completed", "finished"), run["error"]
    assert "Canberra" in run["output"]
