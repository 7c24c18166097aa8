"""Whether a call needs approval is decided when it is made, for the person whose run it is."""

import pytest
from django.urls import reverse

from tests.comparisons.comparing import compare
from tests.support.app import Api
from tests.support.provider import calls, fails, opening

pytestmark = pytest.mark.usefixtures("worker")

FETCH = calls("fetch_page", url="file:private")


def reader(name="Ana", **gates):
    return {"name": name, "tools": ["fetch_page", "calculator"], "asks_first": gates}


def agent_path(team, position=0):
    return f"/agents/{team['members'][position]['agent_id']}"


def resend(api, run):
    return api.settled(api.create(f"/runs/{run['id']}/fork", after_seq=1, text="Again"))


def retry(api, run):
    return api.settled(api.create(f"/runs/{run['id']}/retry"))


@pytest.mark.parametrize("go_on", [resend, retry])
@pytest.mark.parametrize(("before", "now"), [(False, True), (True, False), (False, False)])
def test_the_stricter_of_the_stored_and_the_present_gate_holds(api, provider, go_on, before, now):
    team = api.make_team(provider, "sequential", reader(fetch_page=before))
    provider.script(fails(401), FETCH)
    run = api.ask(team)
    api.patch(agent_path(team), asks_first={"fetch_page": now})
    assert go_on(api, run)["status"] == ("waiting" if before or now else "completed")


def test_a_gate_closed_while_the_run_waits_holds_and_one_opened_does_not_undo_a_denial(api, provider):
    team = api.make_team(provider, "sequential", reader(calculator=False))
    provider.script(FETCH, calls("calculator", expression="1+1"))
    run = api.ask(team)
    api.patch(agent_path(team), asks_first={"fetch_page": False, "calculator": True})
    run = api.respond(run, "deny")
    assert (run["waiting_for"]["kind"], api.events(run, "tool_completed")[0]["outcome"]) == ("tool_approval", "denied")
    assert api.events(run, "input_requested")[-1]["tool"] == "calculator"


def test_only_the_person_running_or_an_admin_opens_a_gate(api, user, other_user, provider):
    owner, guest = Api(user), Api(other_user)
    model = {"llm_configuration_id": api.make_configuration(provider)["id"]}

    def shared_team(by):
        agent = by.create("/agents", **reader(fetch_page=False), **model, shared=True)
        return by.create("/teams", name="Open", members=[{"agent_id": agent["id"]}], shared=True)

    def asks(who, team):
        provider.script(FETCH)
        return who.ask(team)["status"] == "waiting"

    team = shared_team(owner)
    borrowed = guest.create("/teams", name="Mine", members=[{"agent_id": team["members"][0]["agent_id"]}])
    copy = guest.create(f"/teams/{team['id']}/duplicate")
    assert [asks(guest, each) for each in (team, borrowed, copy)] == [True] * 3
    assert [asks(owner, team), asks(api, team), asks(guest, shared_team(api))] == [False, True, False]
    owner.patch(agent_path(team), shared=False)
    assert asks(guest, borrowed)


def test_always_for_this_team_is_for_one_person_member_and_team_until_it_is_withdrawn(api, user, provider):
    team = api.make_team(provider, "sequential", reader(), reader("Ben"), shared=True)
    other_team = api.create("/teams", name="Other", members=[{"agent_id": team["members"][0]["agent_id"]}])

    def first_to_ask(who, team):
        provider.always(lambda request: "Done." if request.last.startswith("Error") else FETCH)
        return who.events(who.ask(team), "input_requested")[0]["member"]

    assert first_to_ask(api, team) == "Ana"
    api.respond(api.ask(team), "deny", allow_for_team=True)
    assert api.get("/tool-permissions").json()["items"] == []
    api.respond(api.ask(team), "approve", allow_for_team=True)
    asking = [first_to_ask(api, team), first_to_ask(Api(user), team), first_to_ask(api, other_team)]
    assert asking == ["Ben", "Ana", "Ana"]

    [permission] = api.get("/tool-permissions").json()["items"]
    assert api.delete(f"/tool-permissions/{permission['id']}").status_code == 204
    assert first_to_ask(api, team) == "Ana"


def test_plan_review_turned_on_holds_for_a_resent_message_but_not_for_a_plan_already_acted_on(api, provider):
    team = api.make_team(provider, "magentic", "Lead", "Ana")
    provider.script(opening("Ana"), fails(401))
    run = api.ask(team)
    api.patch(f"/teams/{team['id']}", enable_plan_review=True)
    assert resend(api, run)["waiting_for"]["kind"] == "plan_review"
    assert retry(api, run)["status"] == "completed"


def test_an_approval_added_to_a_workflow_cannot_be_forked_or_retried_around(api, provider):
    provider.script(fails(401))
    team = api.make_team(provider, "sequential", "Ana")
    work = {"key": "work", "kind": "team", "team_id": team["id"]}
    workflow = api.create("/workflows", name="Flow", nodes=[work])
    run = api.ask({"conversation_id": api.create("/conversations", workflow_id=workflow["id"])["id"]})
    api.patch(f"/workflows/{workflow['id']}", nodes=[{"key": "gate", "kind": "approval"}, work | {"after": ["gate"]}])
    assert resend(api, run)["waiting_for"]["kind"] == "approval"
    fork = api.post(f"/runs/{run['id']}/fork", after_seq=api.events(run, "turn_started")[0]["seq"])
    for refused in (fork, api.post(f"/runs/{run['id']}/retry")):
        assert refused.status_code == 409
        assert "gained an Approval" in refused.json()["detail"]


@pytest.mark.parametrize("change", [{"system_message": "New words"}, {"shared": False}])
def test_restoring_a_version_opens_no_gate_that_someone_else_set(api, user, other_user, provider, change):
    owner, guest, model = Api(user), Api(other_user), api.make_configuration(provider)["id"]
    agent = owner.create("/agents", **reader(fetch_page=False), llm_configuration_id=model, shared=True)
    team = guest.create("/teams", name="Mine", members=[{"agent_id": agent["id"]}])
    owner.patch(f"/agents/{agent['id']}", **change)
    first = guest.get(f"/teams/{team['id']}/versions").json()["items"][-1]
    guest.create(f"/teams/{team['id']}/versions/{first['id']}/restore")
    provider.script(FETCH)
    assert guest.ask(team)["status"] == "waiting"


def test_a_team_that_is_no_longer_shared_keeps_its_new_name_to_itself(api, user, provider, client):
    team, guest = api.make_team(provider, "sequential", reader(), shared=True), Api(user)
    provider.script(FETCH)
    chat = guest.respond(guest.ask(team), "approve", allow_for_team=True)["conversation_id"]
    compare(guest, team, types=["sequential"])
    client.force_login(user)
    exports = [reverse("search:export", args=[chat, kind]) for kind in ("md", "json")]
    pages = [f"/conversations/{chat}/", "/allowed-tools/", "/comparisons/", *exports]
    for shared in (True, False):
        api.patch(f"/teams/{team['id']}", name="Layoffs", shared=shared)
        assert ["Layoffs" in client.get(page).text for page in pages] == [shared] * len(pages)
