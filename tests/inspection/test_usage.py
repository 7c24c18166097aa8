from datetime import timedelta

import pytest
from django.db.models import F

from orchestration.models import LLMConfiguration, ModelCall
from tests.support.app import Api
from tests.support.provider import says

pytestmark = pytest.mark.usefixtures("worker")


@pytest.fixture
def priced_team(api, provider):
    """Each call costs two cents."""
    provider.always(says("Hello", usage=(10_000, 5_000)))
    model = api.make_configuration(provider, model="priced", input_price=1, output_price=2)
    return api.make_team(provider, "sequential", {"name": "Ana", "llm_configuration_id": model["id"]}, shared=True)


def test_usage_is_split_by_day_team_and_model_and_outlives_the_conversation(api, priced_team):
    earlier = api.ask(priced_team)
    ModelCall.objects.update(started_at=F("started_at") - timedelta(days=3))
    api.ask(priced_team)
    api.delete(f"/conversations/{earlier['conversation_id']}")

    report = api.get("/usage", days=7).json()

    assert len(report["days"]) == 7
    assert [day["usage"]["cost"] for day in report["days"] if day["usage"]["model_calls"]] == [0.02, 0.02]
    assert [(line["name"], line["usage"]["cost"]) for line in report["teams"]] == [("Crew", 0.04)]
    assert [(line["name"], line["configuration"]) for line in report["models"]] == [("priced", "Model 1")]
    assert api.get("/usage", days=2).json()["usage"]["model_calls"] == 1


def test_a_cost_that_is_unknown_is_not_counted_as_zero(api, provider, priced_team, client, admin):
    api.ask(priced_team)
    api.ask(api.make_team(provider, "sequential", "Ben", name="Unpriced"))
    client.force_login(admin)

    report = api.get("/usage").json()

    assert report["usage"]["cost"] is None
    assert {line["name"]: line["usage"]["cost"] for line in report["teams"]} == {"Crew": 0.02, "Unpriced": None}
    assert "at least $0.0200" in client.get("/usage/").text


def test_only_an_admin_sees_everyones_totals_and_without_their_words(api, priced_team, user, client, admin):
    person = Api(user)
    ana = person.create("/agents", name="Ana", llm_configuration_id=LLMConfiguration.objects.get(model="priced").pk)
    person.ask(person.create("/teams", name="Secret merger", members=[{"agent_id": ana["id"]}]), "Secret task")
    client.force_login(admin)

    report = api.get("/usage", everyone=True)

    assert [(line["name"], line["usage"]["cost"]) for line in report.json()["people"]] == [("user", 0.02)]
    assert "Secret" not in report.text + client.get("/usage/?who=everyone").text
    assert api.get("/usage").json()["usage"]["model_calls"] == 0
    assert person.get("/usage", everyone=True).status_code == 403


def test_counts_that_an_earlier_release_stored_unchecked_do_not_break_the_totals(api, priced_team, client, admin):
    api.ask(api.ask(priced_team))
    ModelCall.objects.update(input_tokens=2**63 - 1)
    client.force_login(admin)

    assert api.get("/usage").json()["usage"]["input_tokens"] == pytest.approx(2**64)
    assert client.get("/usage/").status_code == 200


def test_impossible_counts_leave_the_reply_and_make_its_usage_unknown(api, provider, priced_team):
    provider.always(says("Hello", usage=(-5, 10**30)))

    run = api.ask(priced_team)

    assert (run["ok"], run["output"], run["usage"]["input_tokens"]) == (True, "Hello", None)
    assert api.get("/usage").json()["usage"]["cost"] is None
