"""What is sent to an Approval never passes on a text, or starts a run, that its sender did not mean."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

pytestmark = pytest.mark.usefixtures("worker")


@pytest.fixture
def run(api, provider):
    draft = {"key": "draft", "kind": "team", "team_id": api.make_team(provider, "sequential", "Ana")["id"]}
    flow = api.create("/workflows", name="Flow", nodes=[draft, {"key": "gate", "kind": "approval", "after": ["draft"]}])
    return api.ask({"conversation_id": api.create("/conversations", workflow_id=flow["id"])["id"]})


def test_an_edit_down_to_nothing_does_not_approve_the_first_text(api, run):
    refused = api.post(f"/runs/{run['id']}/respond", request_id=run["waiting_for"]["id"], action="approve", text=" \n")
    assert (refused.status_code, api.settled(run)["status"]) == (422, "waiting")


def test_a_file_goes_with_a_request_for_changes_and_starts_no_second_run(api, provider, run):
    chat, upload = f"/conversations/{run['conversation_id']}", SimpleUploadedFile("prices.txt", b"Oak costs 212")
    ids = [api.client.post(f"/api/v1{chat}/attachments", {"files": upload}).json()["items"][0]["id"]]
    assert [api.post(f"{chat}/messages", text=text, attachment_ids=ids).status_code for text in ("", "ok")] == [422] * 2

    assert api.respond(api.ask(run, "Use these prices", attachment_ids=ids), "approve")["ok"]
    assert "Oak costs 212" in provider.requests[-1].text
    assert api.get("/runs").json()["count"] == 1
