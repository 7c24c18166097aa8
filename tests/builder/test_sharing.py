import pytest
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import Http404

from orchestration.attachments.attachments import add_references
from orchestration.editing.errors import Conflict
from orchestration.teams.agents import delete_agent, save_agent
from orchestration.teams.teams import delete_team, save_team
from orchestration.teams.with_agents import duplicate_team

from .crew import agents, faults, names, team_of


def test_someone_elses_private_agent_cannot_join_and_is_not_named(user, other_user):
    message = faults(team_of, other_user, *agents(user, "Secret"))["members.0.agent_id"]
    assert "no agent" in message and "Secret" not in message


def test_only_the_owner_changes_a_shared_team_and_a_private_one_does_not_exist(user, other_user):
    members = agents(user, "Ana")
    with pytest.raises(PermissionDenied):
        save_team(other_user, {"name": "Mine"}, team_of(user, *members, shared=True))
    with pytest.raises(PermissionDenied):
        delete_team(other_user, team_of(user, *members, shared=True))
    with pytest.raises(Http404):
        duplicate_team(other_user, team_of(user, *members))


def test_duplicating_a_shared_team_copies_its_private_agents_and_their_rules(user, other_user):
    ana, ben = agents(user, "Ana", "Ben", system_message="Be brief.")
    rules = {"handoff_rules": {ben.pk: [ana.pk]}, "coordinator_agent_id": ben.pk, "result_agent_id": ana.pk}
    copy = duplicate_team(other_user, team_of(user, ana, ben, shared=True, published=True, **rules))
    save_agent(user, {"system_message": "Changed later."}, ana)

    spec = copy.to_spec()
    assert (copy.name, copy.owner, copy.shared, copy.published) == ("Crew (copy)", other_user, False, False)
    assert {each.agent.owner for each in copy.roster()} == {other_user}
    assert spec.members[0].system_message == "Be brief."
    assert (spec.starting_member.name, spec.result_agent_id) == ("Ben", spec.members[0].id)
    assert spec.handoff_rules == {spec.members[1].id: (spec.members[0].id,)}


def test_duplicating_your_own_team_reuses_its_agents(user):
    members = agents(user, "Ana", "Ben")
    assert [each.agent for each in duplicate_team(user, team_of(user, *members)).roster()] == members


def test_unsharing_an_agent_leaves_other_peoples_teams_a_copy(user, other_user):
    (ana,), (ben,) = agents(user, "Ana", shared=True, system_message="Public."), agents(other_user, "Ben")
    routed = [{"agent_id": ben.pk, "routes_to": ana.pk}, {"agent_id": ana.pk}]
    theirs = team_of(other_user, members=routed, name="Hush", coordinator_agent_id=ana.pk)
    with pytest.raises(Conflict, match="Stop sharing it") as refusal:
        delete_agent(user, ana)
    assert "Hush" not in str(refusal.value)

    save_agent(user, {"shared": False, "system_message": "Private now."}, ana)
    delete_agent(user, ana)

    theirs.refresh_from_db()
    spec = theirs.to_spec()
    assert names(theirs) == ["Ben", "Ana"]
    assert spec.starting_member.system_message == "Public."
    assert spec.members[0].routes_to == spec.members[1].id
    assert "Private now." not in str(list(theirs.versions.values_list("content")))


def test_reference_files_reach_the_members_of_a_team_its_versions_and_its_duplicates(user, other_user):
    (ana,) = agents(user, "Ana")
    team = team_of(user, ana, shared=True)
    for holder in (ana, team):
        add_references(user, holder, [SimpleUploadedFile("prices.txt", b"Tea costs 3.")])
    team.refresh_from_db()
    assert team.to_spec().members[0].file_holders == (f"agent:{ana.pk}", f"team:{team.pk}")
    assert team.versions.get().to_spec() == team.to_spec()

    copy = duplicate_team(other_user, team)
    copy.refresh_from_db()
    assert copy.to_spec().members[0].file_holders == (f"agent:{copy.roster()[0].agent_id}", f"team:{copy.pk}")
