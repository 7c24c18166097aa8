"""Calls that run at the same time cannot pass a cap on cost together, and each is counted once."""

import pytest

from orchestration.models import User
from orchestration.runtime import loop
from tests.support.provider import fails, hangs, says

pytestmark = pytest.mark.usefixtures("worker")

A_DOLLAR = says("Done.", usage=(1_000_000, 0))


def priced_team(api, provider, members, name, price=1, **settings):
    """Its model's name is its own, since a process remembers what a model's last call cost."""
    model = api.make_configuration(provider, name=name, input_price=1, output_price=price)
    agents = [{"name": f"M{number}", "llm_configuration_id": model["id"]} for number in range(members)]
    return api.make_team(provider, "concurrent", *agents, name=name, **settings)


def test_twenty_members_stop_at_max_cost(api, provider):
    provider.always(A_DOLLAR)
    run = api.ask(priced_team(api, provider, 20, "Twenty", max_cost=2))
    assert (run["waiting_for"]["kind"], run["usage"]["cost"]) == ("budget", 2)
    assert api.respond(run, "continue")["usage"]["cost"] == 4


def test_runs_side_by_side_stop_at_the_monthly_cap(api, provider):
    provider.always(A_DOLLAR)
    team = priced_team(api, provider, 4, "Monthly")
    User.objects.update(monthly_cost_cap=3)
    chats = [api.create("/conversations", team_id=team["id"])["id"] for _ in range(3)]
    sent = [api.post(f"/conversations/{chat}/messages", text="Go") for chat in chats]
    runs = [api.settled(each.json()) for each in sent if each.status_code < 400]
    assert len(provider.requests) == 3
    assert all("monthly spending cap" in str([run["error"], run["shortfalls"]]) for run in runs)


@pytest.mark.parametrize("cap", ["max_cost", "monthly"])
def test_replies_that_are_suddenly_long_pass_a_cap_by_one_call(api, provider, cap):
    team = priced_team(api, provider, 20, f"Long {cap}", price=10, max_cost=1 if cap == "max_cost" else None)
    api.ask(team)
    User.objects.update(monthly_cost_cap=1 if cap == "monthly" else None)
    provider.always(says("Done.", usage=(0, 30_000)))
    assert api.ask(team)["usage"]["cost"] == pytest.approx(1.2)


def test_a_models_first_call_neither_waits_for_other_models_nor_holds_them_up(api, provider):
    known, new = priced_team(api, provider, 1, "Known"), priced_team(api, provider, 1, "New")
    api.ask(known)
    User.objects.update(monthly_cost_cap=1000)
    provider.always(hangs())
    for calls, team in enumerate((known, new, known), 2):
        api.send(team)
        provider.wait_for(calls)
    assert len(provider.requests) == 4


def test_members_far_below_the_cap_work_at_once(api, provider):
    team = priced_team(api, provider, 3, "Cheap", max_cost=2)
    api.ask(team)
    provider.always(hangs())
    run = api.send(team)
    provider.wait_for(6)
    assert api.create(f"/runs/{run['id']}/stop")["usage"]["model_calls"] == 3


def test_attempts_that_were_turned_away_use_up_no_budget(api, provider):
    provider.script(fails(401))
    run = api.ask(api.make_team(provider, "sequential", "Ana", max_model_calls=1))
    run = api.settled(api.create(f"/runs/{run['id']}/retry"))
    assert (run["ok"], run["usage"]["model_calls"]) == (True, 2)


def test_a_call_cut_off_with_its_worker_is_counted_once(api, provider, worker):
    provider.script(hangs())
    run = api.send(priced_team(api, provider, 1, "Cut off"))
    provider.wait_for(1)
    loop.run(worker.shut_down())
    loop.run(worker.start())
    assert api.settled(run)["usage"]["model_calls"] == 2
    assert [call["failed"] for call in api.get(f"/runs/{run['id']}/calls").json()["items"]] == [True, False]


def test_a_cut_off_call_is_counted_even_if_its_run_never_goes_on(api, provider, worker):
    provider.script(hangs())
    run = api.send(priced_team(api, provider, 1, "Never resumed"))
    provider.wait_for(1)
    loop.run(worker.shut_down())
    assert api.create(f"/runs/{run['id']}/stop")["usage"]["model_calls"] == 1
    loop.run(worker.start())
    assert api.settled(api.create(f"/runs/{run['id']}/retry"))["usage"]["model_calls"] == 2
