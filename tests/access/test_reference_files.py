"""A run reads a reference file only while its owner may open it."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.app import Api
from tests.support.provider import calls, fails

pytestmark = pytest.mark.usefixtures("worker")

SEARCH = calls("search_attachments", query="salary")


def add_file(api, holder, name, text):
    response = api.client.post(f"/api/v1{holder}/files", {"files": SimpleUploadedFile(name, text.encode())})
    assert response.status_code == 201, response.content
    return response.json()["items"][0]["id"]


def unshare_team(api, team):
    assert api.patch(f"/teams/{team['id']}", shared=False).status_code == 200


def remove_agent(api, team):
    assert api.patch(f"/teams/{team['id']}", members=[{"agent_id": team["members"][1]["agent_id"]}]).status_code == 200


def retry(guest, run):
    return guest.settled(guest.create(f"/runs/{run['id']}/retry"))


def resend(guest, run):
    return guest.settled(guest.create(f"/runs/{run['id']}/fork", after_seq=1, text="And salaries?"))


@pytest.mark.parametrize(
    ("holder", "withdraw", "go_on"),
    [
        ("team", unshare_team, retry),
        ("agent", unshare_team, retry),
        ("agent", remove_agent, retry),
        ("agent", remove_agent, resend),
        ("agent", None, retry),
    ],
)
def test_a_run_that_goes_on_after_the_sharing_ended_reads_nothing(api, user, provider, holder, withdraw, go_on):
    team = api.make_team(provider, "sequential", {"name": "Ana", "tools": ["search_attachments"]}, "Ben", shared=True)
    path = f"/teams/{team['id']}" if holder == "team" else f"/agents/{team['members'][0]['agent_id']}"
    add_file(api, path, "hours.md", "We open at nine.")
    guest = Api(user)
    provider.script(fails(401))
    run = guest.ask(team)

    if withdraw:
        withdraw(api, team)
    file = add_file(api, path, "pay.md", "The salary is 91,000.")
    provider.script(SEARCH)
    assert go_on(guest, run)["status"] == "completed"
    sent = str([request.body for request in provider.requests])
    may_open = guest.get(f"/files/{file}").status_code == 200
    assert ("91,000" in sent, "pay.md" in sent, may_open) == (withdraw is None,) * 3


def test_a_shared_workflow_shares_its_private_teams_files_only_while_it_is_shared(api, user, provider):
    team = api.make_team(provider, "sequential", "Ana")
    add_file(api, f"/teams/{team['id']}", "pay.md", "The salary is 91,000.")
    nodes = [
        {"key": "gate", "kind": "approval"},
        {"key": "desk", "kind": "team", "team_id": team["id"], "after": [{"node": "gate"}]},
    ]
    workflow = api.create("/workflows", name="Flow", shared=True, nodes=nodes)
    guest = Api(user)
    first, second = (
        guest.ask({"conversation_id": guest.create("/conversations", workflow_id=workflow["id"])["id"]})
        for _ in range(2)
    )

    provider.script(SEARCH, "Done.", SEARCH)
    guest.respond(first, "approve")
    assert "91,000" in provider.requests[-1].last
    assert api.patch(f"/workflows/{workflow['id']}", shared=False).status_code == 200
    guest.respond(second, "approve")
    assert "91,000" not in provider.requests[-1].text
