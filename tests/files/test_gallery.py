import pytest

from orchestration.engine.patterns import PATTERNS
from orchestration.gallery import templates
from orchestration.models import LLMConfiguration, Team
from orchestration.teams.agents import save_agent
from orchestration.teams.check import check_team
from orchestration.teams.files import use_template

DESK = templates()["writing-desk"]


def real_model():
    return LLMConfiguration.objects.create(name="Main", base_url="http://127.0.0.1:9/v1", model="test-model")


def test_the_gallery_covers_every_team_type():
    assert {team.team_type for team in templates().values()} == set(PATTERNS)


@pytest.mark.parametrize("slug", templates())
def test_each_template_keeps_its_tools_passes_the_team_check_and_is_copied_once(user, slug):
    real_model()
    template = templates()[slug]
    team = use_template(user, template)
    assert [list(member.tools) for member in team.to_spec().members] == [member.tools for member in template.members]
    assert check_team(team.to_spec()) == []
    assert len(team.sample_tasks) >= 2
    assert use_template(user, template) == team


def test_a_copy_that_was_changed_or_is_someone_elses_is_not_reused(user, other_user):
    real_model()
    theirs, mine = use_template(other_user, DESK), use_template(user, DESK)
    Team.objects.filter(pk=theirs.pk).update(shared=True)
    save_agent(user, {"system_message": "Rhyme."}, mine.roster()[0].agent)
    assert use_template(user, DESK) not in (mine, theirs)


def test_a_simulated_copy_is_reused_only_until_there_is_a_real_model(user):
    LLMConfiguration.objects.create(name="Rehearsal", provider="rehearsal")
    simulated = use_template(user, DESK)
    assert use_template(user, DESK) == simulated
    real_model()
    assert not any(member.simulated for member in use_template(user, DESK).to_spec().members)
