import asyncio

import pytest
from mcp import MCPError

from tests.support.provider import calls, fails, says

from .calling import GATED, make_team, make_workflow, mcp_client, runs_of, settled


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_published_team_is_a_tool_that_reports_progress(site, provider, mode):
    team = make_team(site, provider, "Ana", "Ben", name="Café R&D", description="Knows coffee.", published=True)
    provider.script("Draft", "Final")
    progress = []

    async def note(done, total, message):
        progress.append((done, message))

    async with mcp_client(site, mode=mode) as client:
        [tool] = (await client.list_tools()).tools
        result = await client.call_tool(tool.name, {"task": "Go"}, progress_callback=note)
    assert (tool.name, tool.title) == (f"team_{team['id']}_cafe_rd", "Café R&D")
    assert "Knows coffee." in tool.description
    assert (result.is_error, result.content[0].text) == (False, "Final")
    assert progress == [(1, "Ana is writing"), (2, "Ben is writing")]


async def test_only_what_the_owner_of_the_token_has_published_is_offered(site, provider):
    team = make_team(site, provider)
    pk = make_workflow(site, team, published=True, shared=True)["id"]
    flow, other = f"workflow_{pk}_flow", await asyncio.to_thread(site.person)
    async with mcp_client(site) as client, mcp_client(site, other.token) as stranger:
        assert [tool.name for tool in (await client.list_tools()).tools] == [flow]
        assert not (await client.call_tool(flow, {"task": "Go"})).is_error
        assert (await stranger.list_tools()).tools == []
        for caller, tool in ((client, f"team_{team['id']}_crew"), (stranger, flow)):
            with pytest.raises(MCPError, match="published no team"):
                await caller.call_tool(tool, {"task": "Go"})
    site.api.delete(f"/workflows/{pk}")


async def test_a_run_that_needs_a_person_gives_a_link_and_its_result_can_be_collected(site, provider):
    tool = f"team_{make_team(site, provider, GATED, published=True)['id']}"
    provider.script(calls("calculator", expression="1+1"), "It is 2.")
    async with mcp_client(site) as client:
        waiting = await client.call_tool(tool, {"task": "Add", "run_id": 0})
        run = settled(site, waiting.structured_content["id"])
        assert waiting.is_error
        assert f"{site.url}/conversations/{run['conversation_id']}/" in waiting.content[0].text
        site.create(f"/runs/{run['id']}/respond", request_id=run["waiting_for"]["id"], action="approve")
        collected = await client.call_tool(tool, {"task": "Add", "run_id": run["id"]})
        mistaken = await client.call_tool(tool, {"task": "Multiply", "run_id": run["id"]})
    assert mistaken.is_error
    assert "another task" in mistaken.content[0].text
    assert (collected.content[0].text, len(runs_of(site))) == ("It is 2.", 1)


async def test_a_run_that_falls_short_is_an_error_result_that_still_has_the_answer(site, provider):
    tool = f"team_{make_team(site, provider, published=True)['id']}"
    provider.script(says("Half", finish="length"))
    async with mcp_client(site) as client:
        result = await client.call_tool(tool, {"task": "Go"})
    run, text = result.structured_content, result.content[0].text
    assert (result.is_error, run["ok"], run["output"]) == (True, False, "Half")
    assert text.startswith("Half\n") and run["shortfalls"][0]["text"] in text


async def test_failures_and_wrong_arguments_are_error_results(site, provider):
    tool = f"team_{make_team(site, provider, published=True)['id']}"
    provider.always(fails(401))
    cases = [({"task": "Go"}, "Ana"), ({}, "task: This is required"), ({"run_id": 10**9}, "no such run")]
    async with mcp_client(site) as client:
        for arguments, words in cases:
            result = await client.call_tool(tool, arguments)
            assert result.is_error
            assert words in result.content[0].text


def test_it_needs_a_token_and_its_own_host_and_origin(site):
    def status(**headers):
        headers = {"Authorization": f"Bearer {site.token}", "Accept": "application/json, text/event-stream"} | headers
        return site.client(headers=headers).post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "ping"}).status_code

    assert status(Origin=site.url) == 200
    assert status(Authorization="Bearer wrong") == 401
    assert status(Origin="http://elsewhere.example") == 403
    assert status(Host="elsewhere.example") == 400
