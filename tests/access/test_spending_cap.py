import pytest

from orchestration.accounts import people
from tests.support.provider import Gate, says

pytestmark = pytest.mark.usefixtures("worker")

A_DOLLAR_A_CALL = {"input_price": 100_000, "output_price": 0}


def team_on(api, provider, **configuration):
    model = api.make_configuration(provider, **configuration)["id"]
    return api.make_team(provider, "sequential", *({"name": name, "llm_configuration_id": model} for name in "ABC"))


def test_a_cap_set_during_a_run_stops_it_and_every_other_way_to_spend(api, admin, provider):
    gate = Gate()
    provider.script(says("One").held(gate))
    team = team_on(api, provider, **A_DOLLAR_A_CALL)
    run = api.send(team)
    assert gate.reached.wait(30)
    people.update(admin, admin.pk, monthly_cost_cap=1.5)
    gate.release()
    assert "monthly spending cap of $1.50 ($2.00 spent)" in api.settled(run)["error"]

    assert api.settled(api.create(f"/runs/{run['id']}/retry"))["status"] == "failed"
    refusals = [
        api.post(f"/runs/{run['id']}/fork", after_seq=1),
        api.post("/comparisons", team_id=team["id"], types=["sequential", "concurrent"], text="Go"),
        api.post(f"/conversations/{run['conversation_id']}/messages", text="Again"),
    ]
    assert [(each.status_code, "spending cap" in each.text) for each in refusals] == [(409, True)] * 3
    assert len(provider.requests) == 2

    people.update(admin, admin.pk, monthly_cost_cap=5)
    assert api.settled(api.create(f"/runs/{run['id']}/retry"))["status"] == "completed"
    assert len(provider.requests) == 3


def test_deleting_a_conversation_refunds_nothing(api, admin, provider):
    people.update(admin, admin.pk, monthly_cost_cap=3)
    team = team_on(api, provider, **A_DOLLAR_A_CALL)
    api.delete(f"/conversations/{api.ask(team)['conversation_id']}")
    with pytest.raises(AssertionError, match=r"\$3.00 spent"):
        api.send(team)


def test_a_model_with_no_price_is_no_way_round_the_cap_even_as_a_fallback(api, admin, provider):
    people.update(admin, admin.pk, monthly_cost_cap=100)
    unpriced = api.make_configuration(provider, name="Unpriced")
    for team in team_on(api, provider), team_on(api, provider, fallback_id=unpriced["id"], **A_DOLLAR_A_CALL):
        with pytest.raises(AssertionError, match="spending cap needs a price"):
            api.send(team)
    assert not provider.requests
    assert api.ask(team_on(api, provider, input_price=0, output_price=0))["status"] == "completed"
