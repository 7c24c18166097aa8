import re

import pytest

from orchestration.models import TeamVersion
from tests.support.provider import calls, hands_off

from .chat import Chat
from .servers import TIME_SERVER, WORKSHOP

TEAM_TYPES = ["sequential", "concurrent", "group_chat", "selector", "handoff", "magentic"]


@pytest.fixture(scope="module")
def workshop(shared_site):
    site = shared_site.with_new_admin()
    server = site.create("/mcp-servers", name="Workshop", command=WORKSHOP, env={"API_TOKEN": "token-1234"})
    yield server
    site.with_new_admin().api.delete(f"/mcp-servers/{server['id']}")


def count(site, provider):
    return int(Chat(site, provider, ["workshop__count"]).result_of(calls("workshop__count")))


def test_an_agent_uses_one_tool_of_the_real_time_server_until_that_is_deleted(site, provider):
    server = site.create("/mcp-servers", name="Time", command=TIME_SERVER)
    assert [tool["name"] for tool in server["tools"]] == ["time__get_current_time", "time__convert_time"]
    chat = Chat(site, provider, ["calculator", "time__convert_time"], asks_first={"time__convert_time": False})
    provider.script(calls("time__convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo"))
    assert chat.send()["status"] == "completed"
    assert provider.requests[0].tools == ["calculator", "time__convert_time"]
    assert "T21:00:00+09:00" in provider.requests[1].last
    opened = site.api.get(f"/agents/{chat.agents[0]}").json()
    site.api.delete(f"/mcp-servers/{server['id']}")
    with site.database():
        after, before = TeamVersion.objects.filter(team=chat.team)
    assert after.summary == "The MCP server “Time” was deleted, and its tools with it"
    tools = [each.content["members"][0]["agent"]["tools"] for each in (before, after)]
    assert tools == [
        opened["tools"],
        ["calculator"],
    ]
    assert site.api.patch(f"/agents/{opened['id']}", json={"revision": opened["revision"]}).status_code == 409
    agent = site.api.get(f"/agents/{chat.agents[0]}").json()
    assert (agent["tools"], agent["asks_first"]) == (["calculator"], {})


@pytest.mark.parametrize("team_type", TEAM_TYPES)
def test_approving_twice_and_saying_thanks_runs_the_tool_once(workshop, site, provider, team_type):
    before = count(site, provider)
    chat = Chat(site, provider, ["workshop__count"], members=["Ana", "Ben"], team_type=team_type)
    once = [calls("workshop__count")]
    provider.always(lambda request: once.pop() if once and request.tools else None)
    run = chat.send()
    assert chat.respond("approve")["status"] == "completed"
    again = {"request_id": run["waiting_for"]["id"], "action": "approve"}
    assert site.api.post(f"/runs/{run['id']}/respond", json=again).status_code == 409
    assert chat.send("thanks")["status"] == "completed"
    assert count(site, provider) == before + 2


def test_a_denied_call_never_reaches_the_server(workshop, site, provider):
    before = count(site, provider)
    chat = Chat(site, provider, ["workshop__count"], interaction_mode="autonomous")
    provider.script(calls("workshop__count"))
    chat.send()
    assert chat.respond("deny", text="Not today.")["status"] == "completed"
    assert "Not today." in provider.requests[-1].last
    assert count(site, provider) == before + 1


def test_awkward_tool_names_become_valid_and_distinct(workshop, site, provider):
    names = ["files.read", "files_read", "x" * 80 + "1", "x" * 80 + "2"]
    chat = Chat(site, provider, [f"workshop__{name}" for name in names])
    for position, name in enumerate(names):
        assert chat.result_of(lambda request, position=position: calls(request.tools[position])) == name
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in provider.requests[0].tools)


def test_a_crashing_server_gives_an_error_result_and_comes_back(workshop, site, provider):
    chat = Chat(site, provider, ["workshop__crash", "workshop__environment"])
    assert "stopped answering" in chat.result_of(calls("workshop__crash"))
    assert "API_TOKEN=[hidden]" in chat.result_of(calls("workshop__environment"))
    assert "token-1234" not in str(chat.events) + site.server.output


def test_a_tool_runs_before_the_hand_off_in_the_same_reply(site, provider):
    chat = Chat(site, provider, ["calculator"], members=["Ana", "Ben"], team_type="handoff")
    provider.script(lambda request: hands_off("Ben")(request).and_calls("calculator", expression="3 + 4004"), "Here.")
    assert chat.send()["output"] == "Here."
    assert str(chat.events).count("4007") == 1
    assert provider.requests[1].tool_calls == []


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (calls("Billing"), "calculator"),
        (calls("calculator", '{"a":'), "JSON"),
        (calls("calculator", sum="1+1"), "It takes: expression"),
        (calls("calculator", expression="1/0"), "divides by zero"),
    ],
)
def test_a_bad_call_gets_an_error_result(site, provider, call, told):
    assert told in Chat(site, provider, ["calculator"]).result_of(call)


def test_secrets_are_never_shown_and_do_not_follow_a_new_command(workshop, site):
    path = f"/mcp-servers/{workshop['id']}"
    renamed = site.api.patch(path, json={"name": "Shed"})
    assert (renamed.json()["secret_names"], renamed.json()["tools"][0]["name"]) == (["API_TOKEN"], "workshop__pid")
    assert "token-1234" not in renamed.text
    moved = site.api.patch(path, json={"command": TIME_SERVER})
    assert moved.status_code == 422
    assert "Enter API_TOKEN again" in moved.text
    assert site.api.post(f"{path}/refresh").json()["command"] == WORKSHOP


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"command": "no-such-mcp-program"}, "could not be started"),
        ({"command": 'open "quote'}, "not closed"),
        ({}, "Give the command"),
        ({"transport": "http", "url": "nowhere"}, "not a web address"),
        ({"command": WORKSHOP, "headers": {"A": "b"}}, "takes env"),
        ({"command": WORKSHOP, "env": {"A B": "c"}}, "only letters"),
    ],
)
def test_a_server_that_cannot_work_is_refused(site, body, cause):
    response = site.api.post("/mcp-servers", json={"name": "Broken", **body})
    assert response.status_code == 422
    assert cause in response.text


def test_everyone_sees_the_tools_but_only_admins_the_servers(workshop, site):
    api = site.person().api
    asks_first = {tool["name"]: tool["asks_first"] for tool in api.get("/tools").json()["items"]}
    assert asks_first.items() >= {"calculator": False, "fetch_page": True, "workshop__count": True}.items()
    assert api.get(f"/mcp-servers/{workshop['id']}").status_code == 403
    assert api.post("/mcp-servers", json={"name": "Mine", "command": TIME_SERVER}).status_code == 403
