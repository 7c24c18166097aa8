import json

import pytest

from orchestration.models import Workflow
from orchestration.teams.teams import save_team
from tests.workflows.building import node, running, team_of, workflow_of


@pytest.fixture(autouse=True)
def signed_in(client, user):
    client.force_login(user)


def test_the_list_has_ones_own_and_shared_workflows(client, user, other_user):
    workflow_of(user, *map(node, "abcdefg"), name="<b>Mine</b>")
    workflow_of(other_user, node("a"), name="Offered", shared=True)
    hidden = workflow_of(other_user, node("a"), name="Secret")

    page = client.get("/workflows/").text

    assert "&lt;b&gt;Mine" in page and "Offered" in page and "Secret" not in page
    assert "and 2 more" in page
    assert {client.get(f"/workflows/{hidden.pk}/{page}").status_code for page in ("", "export/")} == {404}


def test_a_shared_workflow_can_be_seen_and_duplicated_but_not_changed(client, user, other_user):
    url = workflow_of(other_user, node("a"), shared=True).get_absolute_url()

    assert "Duplicate it to make one that you can change" in client.get(url).text
    assert client.post(url, {"name": "Taken", "nodes": json.dumps([node("a")])}).status_code == 403
    copy = client.post(f"{url}duplicate/").url
    assert copy == Workflow.objects.get(owner=user).get_absolute_url()
    client.post(f"{copy}delete/")
    assert Workflow.objects.get().owner == other_user


def test_a_bad_budget_is_refused_and_what_was_typed_stays(client):
    page = client.post("/workflows/new/", {"name": "Kept", "max_cost": "1,5", "nodes": json.dumps([node("typed")])})

    assert page.status_code == 422
    assert all(words in page.text for words in ("Enter a number", 'value="Kept"', 'value="1,5"', "typed"))


def test_a_workflow_whose_team_was_unshared_says_so_and_can_be_opened(client, user, other_user):
    team = team_of(other_user, "Ana", name="Withdrawn", shared=True)
    workflow = workflow_of(user, running(team, "review"))
    save_team(other_user, {"shared": False}, team)

    for url in (
        workflow.get_absolute_url(),
        f"/workflows/{workflow.pk}/export/",
        f"/conversations/new/?workflow={workflow.pk}",
    ):
        page = client.get(url, follow=True).text
        assert "no longer shared" in page and "Withdrawn" not in page, url
