from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.models import LLMConfiguration, TeamVersion
from orchestration.teams.agents import delete_agent, save_agent
from orchestration.teams.changes import Change
from orchestration.teams.teams import save_team
from orchestration.teams.with_agents import restore_version

from .crew import agents, names, seats, team_of


def summaries(team):
    return list(team.versions.order_by("number").values_list("summary", flat=True))


def test_each_change_to_a_team_or_its_agents_adds_a_version(user):
    ana, ben = agents(user, "Ana", "Ben")
    team = team_of(user, ana, ben)
    save_team(user, {"max_rounds": 4, "members": seats(ben, ana)}, team)
    save_team(user, {"max_rounds": 4, "shared": True}, team)
    save_agent(user, {"system_message": "Be brief."}, ana)
    assert summaries(team) == ["Created", "Members, Max Rounds", "Ana: System message"]


def test_a_version_runs_as_the_team_then_stood(user):
    model = LLMConfiguration.objects.create(name="Rehearsal", provider="rehearsal")
    ana, ben = agents(user, "Ana", "Ben", system_message="Old.", tools=["calculator"], llm_configuration_id=model.pk)
    team = team_of(user, ana, ben, team_type="handoff", handoff_rules={ana.pk: []}, coordinator_agent_id=ben.pk)
    then = team.to_spec()
    save_agent(user, {"system_message": "New."}, ana)
    save_team(user, {"members": seats(ana)}, team)
    delete_agent(user, ben)
    assert team.versions.get(number=1).to_spec() == then


def test_result_from_is_versioned_and_follows_a_member_that_is_brought_back(user):
    ana, ben = agents(user, "Ana", "Ben")
    team = save_team(user, {"result_agent_id": ben.pk}, team_of(user, ana, ben))
    assert summaries(team) == ["Created", "Result From"]
    save_team(user, {"members": seats(ana)}, team)
    delete_agent(user, ben)

    spec = restore_version(user, team.versions.get(number=2)).to_spec()
    assert spec.member(spec.result_agent_id).name == "Ben"


def test_restoring_brings_back_text_settings_and_a_deleted_member(user):
    ana, ben = agents(user, "Ana", "Ben", system_message="Old.")
    team = team_of(user, ana, ben, coordinator_agent_id=ben.pk)
    save_agent(user, {"system_message": "New."}, ana)
    save_team(user, {"members": seats(ana), "max_handoffs": 2}, team)
    delete_agent(user, ben)

    spec = restore_version(user, team.versions.get(number=1)).to_spec()

    assert [(each.name, each.system_message) for each in spec.members] == [("Ana", "Old."), ("Ben", "Old.")]
    assert (spec.members[0].id, spec.starting_member.name, spec.max_handoffs) == (str(ana.pk), "Ben", 20)
    assert summaries(team)[3:] == ["Restored version 1"]


def test_restoring_leaves_the_agents_of_other_teams_alone(user):
    (ana,) = agents(user, "Ana")
    team, another = team_of(user, ana), team_of(user, ana)
    save_agent(user, {"name": "Anita"}, ana)
    assert names(restore_version(user, team.versions.get(number=1))) == ["Ana"]
    assert names(another) == ["Anita"]


def test_a_diff_marks_the_words_that_changed():
    assert Change("Role", "Writes short plain copy", "Writes long plain copy").pieces == [
        ("same", "Writes "),
        ("removed", "short "),
        ("added", "long "),
        ("same", "plain copy"),
    ]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("ab \n", max_size=30), st.text("ab \n", max_size=30), st.sampled_from([1, 400]))
def test_a_diff_holds_both_texts_whole(before, after, repeats):
    change = Change("Text", before * repeats, after * repeats)
    assert "".join(text for mark, text in change.pieces if mark != "added") == change.before
    assert "".join(text for mark, text in change.pieces if mark != "removed") == change.after


def test_restoring_gives_the_team_a_copy_of_an_agent_that_was_rewritten_after_it_left(user):
    ana, ben = agents(user, "Ana", "Ben", system_message="Old.")
    team = save_team(user, {"members": seats(ana)}, team_of(user, ana, ben))
    save_agent(user, {"system_message": "Rewritten."}, ben)

    restored = restore_version(user, team.versions.get(number=1)).to_spec().members[1]

    ben.refresh_from_db()
    assert (restored.name, restored.system_message, ben.system_message) == ("Ben", "Old.", "Rewritten.")


def test_restoring_a_version_from_before_a_setting_existed_clears_that_setting(api, provider):
    team = api.make_team(provider, "sequential", "Ana", "Ben")
    first = TeamVersion.objects.get(team=team["id"])
    del first.content["result_agent_id"]
    first.save()
    api.patch(f"/teams/{team['id']}", result_agent_id=team["members"][0]["agent_id"])
    assert api.create(f"/teams/{team['id']}/versions/{first.pk}/restore")["result_agent_id"] is None
