import pytest

from orchestration.engine.spec import Member, Team
from orchestration.models import LLMConfiguration
from orchestration.teams.check import check_team

pytestmark = pytest.mark.django_db

GOOD = {"Ana": "Answers billing questions", "Ben": "Fixes login problems", "Cy": "Tracks lost parcels"}


def found(team_type, roles=GOOD, model="1", **settings):
    members = [Member(name=name, role=role, model=model) for name, role in roles.items()]
    findings = check_team(Team(team_type=team_type, members=members, **settings))
    assert all(finding.remedy for finding in findings)
    return {finding.code: finding.problem for finding in findings}


@pytest.mark.parametrize("team_type", ["sequential", "concurrent", "group_chat", "selector", "handoff", "magentic"])
def test_a_sound_team_has_no_findings(team_type):
    assert found(team_type, max_round_count=10) == {}


def test_poor_roles_matter_only_where_routing_depends_on_them():
    roles = {"Ana": "", "Ben": "A helpful assistant.", "Cy": "Checks the facts", "Di": "checks the facts."}
    problems = found("selector", roles)
    assert "“Ana”" in problems["empty_role"] and "“Ben”" in problems["vague_role"]
    assert "“Cy” and “Di”" in problems["same_role"]
    assert found("sequential", roles) == {}


def test_a_lead_needs_no_role_and_a_script_without_spaces_is_not_vague():
    assert (
        found("magentic", {"Lead": "", "Ana": "請求に関する質問に答える", "Ben": "Fixes logins"}, max_round_count=5)
        == {}
    )


def test_members_that_no_handoff_reaches():
    assert "“Cy”" in found("handoff", handoff_rules={"Ana": ["Ben"], "Ben": ["Ana"]})["unreached"]
    assert found("handoff", handoff_rules={"Ana": ["Ben"], "Ben": ["Cy"], "Cy": []}) == {}


def test_a_model_that_failed_its_tool_test_matters_in_handoff():
    tiny = LLMConfiguration.objects.create(name="Tiny", test_results={"tools": {"outcome": "failed"}})
    assert "“Tiny”" in found("handoff", model=str(tiny.pk))["tool_test"]
    assert found("group_chat", model=str(tiny.pk)) == {}


def test_the_remaining_findings():
    assert set(found("sequential", dict.fromkeys("ABCDEF", ""))) == {"long_chain"}
    assert set(found("magentic")) == {"no_round_limit"}
    assert set(found("concurrent", model="")) == {"no_model"}
    assert set(found("concurrent", max_model_calls=2)) == {"budget"}
    assert "“Cy”" in found("group_chat", max_rounds=2)["silent"]


def test_max_cost_needs_a_price_on_every_model_and_fallback():
    local = LLMConfiguration.objects.create(name="Local", model="home-made")
    priced = LLMConfiguration.objects.create(name="Priced", input_price=1, output_price=1)
    assert "“Local”" in found("sequential", model=str(local.pk), max_cost=1)["no_price"]
    assert found("sequential", model=str(local.pk)) == found("sequential", model=str(priced.pk), max_cost=1) == {}
    LLMConfiguration.objects.filter(pk=priced.pk).update(fallback=local)
    assert "“Local”" in found("sequential", model=str(priced.pk), max_cost=1)["no_price"]


def test_a_lead_with_workers_is_never_offered_its_tools():
    lead, worker = Member(name="Lead", model="1", tools=("calculator",)), Member(name="Ana", model="1")

    def codes(*members):
        return [each.code for each in check_team(Team(team_type="magentic", members=members, max_round_count=5))]

    assert (codes(lead, worker), codes(worker, lead), codes(lead)) == (["lead_tools"], [], [])
