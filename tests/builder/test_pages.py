import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orchestration.models import Agent, LLMConfiguration, Team
from orchestration.teams.agents import delete_agent, save_agent
from orchestration.teams.teams import save_team
from orchestration.web.teams.views import show_draft
from tests.support.forms import fields

from .crew import agents, names, seats, team_of


@pytest.fixture
def client(client, user):
    client.force_login(user)
    return client


def test_saving_an_untouched_form_changes_nothing(client, user):
    text = '\nFirst line.\r\n  </textarea> & "more"\n'
    ana, ben = agents(user, "Ana", "<i>Ben</i>", system_message=text, default_role=text, tools=["calculator"])
    members = [{"agent_id": ana.pk, "routes_to": "user"}, {"agent_id": ben.pk, "role": "Edits"}]
    settings = {"max_stall_count": 0, "pause_between_turns": False, "max_cost": 0.5, "handoff_rules": {ana.pk: []}}
    team = team_of(user, members=members, sample_tasks=["One\n\nparagraph", "Two"], user_routes_to=ben.pk, **settings)
    url = team.get_absolute_url()
    assert client.post(url, fields(client.get(url))).status_code == 302
    assert team.versions.count() == 1


def test_every_fault_shows_at_once_and_nothing_is_created(client):
    posted = fields(client.get("/teams/new/")) | {
        "new-0-role": "No name yet",
        "max_stall_count": "-1",
        "max_cost": "lots",
    }
    response = client.post("/teams/new/", posted)
    assert response.status_code == 422
    assert response.text.count("Enter a name.") == 2
    assert "Enter 0 or more" in response.text and "Enter a number" in response.text
    assert (fields(response)["new-0-role"], fields(response)["max_cost"]) == (["No name yet"], ["lots"])
    assert not Agent.objects.exists()


def test_blank_rows_alone_are_an_empty_team(client):
    assert "at least one member" in client.post("/teams/new/", fields(client.get("/teams/new/")) | {"name": "A"}).text


def test_a_row_never_silently_undoes_a_change_made_to_its_agent_elsewhere(client, user):
    ana, ben = agents(user, "Ana", "Ben")
    url = team_of(user, ana, ben).get_absolute_url()
    posted = fields(client.get(url)) | {f"{ana.pk}-system_message": "From the row."}
    for agent in (ana, ben):
        save_agent(user, {"system_message": "From elsewhere.", "default_role": "Newer"}, agent)

    refused = client.post(url, posted)
    assert refused.status_code == 422 and "Ana: System message" in refused.text
    assert client.post(url, fields(refused)).status_code == 302
    members = Team.objects.get().to_spec().members
    assert [(each.system_message, each.role) for each in members] == [
        ("From the row.", "Newer"),
        ("From elsewhere.", "Newer"),
    ]


def test_a_row_can_change_a_copy_and_leave_other_teams_alone(client, user):
    (ana,) = agents(user, "Ana")
    team, another = team_of(user, ana), team_of(user, ana)
    url = team.get_absolute_url()
    client.post(url, fields(client.get(url)) | {f"{ana.pk}-name": "Anita", f"{ana.pk}-only_here": "on"})
    assert (names(team), names(another)) == (["Anita"], ["Ana"])


def test_a_row_whose_agent_was_deleted_meanwhile_keeps_its_text(client, user):
    ana, ben = agents(user, "Ana", "Ben", system_message="Kept.")
    team = team_of(user, ana, ben)
    url = team.get_absolute_url()
    posted = fields(client.get(url))
    save_team(user, {"members": seats(ana)}, team)
    delete_agent(user, ben)
    client.post(url, fields(client.post(url, posted)))
    assert team.to_spec().members[1].system_message == "Kept."


def test_a_draft_opens_filled_in_and_is_saved_only_when_posted(client, rf, user):
    members = [{"name": "Ana", "role": "Greets", "tools": ["calculator"]}, {"name": "Ben", "system_message": "Hush."}]
    draft = {"name": "Desk", "team_type": "handoff", "members": members, "coordinator_agent_id": "Ben"}
    request = rf.get("/")
    request.user = user
    posted = fields(show_draft(request, draft | {"handoff_rules": {"Ana": []}}))
    assert not Agent.objects.exists()

    client.post("/teams/new/", posted)
    team = Team.objects.get().to_spec()
    ana, ben = team.members
    assert (ana.role, ana.tools, ben.system_message) == ("Greets", ("calculator",), "Hush.")
    assert (team.starting_member, team.reachable_from(ana)) == (ben, ())


def test_deleting_an_agent_in_use_says_where_and_deleting_its_team_frees_it(client, user):
    (ana,) = agents(user, "Ana")
    team = team_of(user, ana, name="Desk")
    assert "used by the team “Desk”" in client.post(f"/agents/{ana.pk}/delete/", follow=True).text
    client.post(f"/teams/{team.pk}/delete/")
    assert "No agents yet" in client.post(f"/agents/{ana.pk}/delete/", follow=True).text


def test_two_tabs_on_one_agent(client, user):
    (ana,) = agents(user, "Ana")
    url = ana.get_absolute_url()
    posted = fields(client.get(url)) | {"system_message": "Mine."}
    save_agent(user, {"system_message": "Theirs."}, ana)
    refused = client.post(url, posted)
    assert "changed somewhere else" in refused.text and Agent.objects.get().system_message == "Theirs."
    client.post(url, fields(refused))
    assert Agent.objects.get().system_message == "Mine."


def test_others_get_a_read_only_view_of_what_is_shared(client, other_user):
    model = LLMConfiguration(name="Hosted", base_url="https://private.example")
    model.api_key = "sk-secret"
    model.save()
    ana, ben = agents(other_user, "Ana", "Ben", llm_configuration_id=model.pk)
    save_agent(other_user, {"shared": True}, ben)
    url = team_of(other_user, ana, ben, shared=True).get_absolute_url()
    for page in (client.get(url), client.get(ben.get_absolute_url())):
        assert "Duplicate" in page.text and not fields(page)
        assert "sk-secret" not in page.text and "private.example" not in page.text
    assert client.post(url, {"name": "Mine"}).status_code == client.get(f"{url}history/").status_code == 403
    assert client.post(ben.get_absolute_url(), {"name": "Mine", "kind": "model"}).status_code == 403
    assert client.get(ana.get_absolute_url()).status_code == client.get(f"/teams/agents/{ana.pk}/").status_code == 404


def test_no_page_makes_a_query_for_each_row(client, user):
    def queries(size):
        crowd = Agent.objects.bulk_create(Agent(owner=user, name=f"Agent {n}") for n in range(size))
        url = [team_of(user, *crowd) for _ in range(size // 2)][-1].get_absolute_url()
        posted = fields(client.get(url))
        with CaptureQueriesContext(connection) as made:
            for path in ("/teams/", "/agents/", "/teams/agents/", url, f"{url}history/", crowd[0].get_absolute_url()):
                assert client.get(path).status_code == 200
            assert client.post("/teams/preview/", posted).status_code == 200
            assert client.post(url, posted | {"name": "Renamed"}).status_code == 302
        return len(made)

    assert queries(2) == queries(12)
