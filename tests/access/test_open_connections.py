"""Who may open a socket or a stream, and when it is taken away."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import openai
import pytest

from orchestration.api.token_recheck import REVOKED
from orchestration.models import ApiToken
from tests.access.visiting import browser_of, handshake, socket_of
from tests.browser.chatting import make_team
from tests.support.provider import hangs
from tests.support.services import wait_until

PASSWORD = "correct horse battery"
SIGNED_OUT = 4403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": None},
        {"Origin": "null"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "http://elsewhere.example", "Host": "elsewhere.example"},
    ],
    ids=str,
)
def test_a_socket_opens_only_from_the_sites_own_pages(site, headers):
    assert handshake(site, site.user) == 101
    assert handshake(site, site.user, **headers) == 403


def test_a_form_posted_from_another_site_is_refused_even_with_its_token(site):
    browser = browser_of(site, site.user)
    assert browser.post("/tokens/", data={"name": "Mine"}).status_code == 200
    assert (
        browser.post("/tokens/", data={"name": "Theirs"}, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
    )


@pytest.mark.parametrize("path", ["/api/v1/teams", "/v1/models", "/mcp"])
def test_a_session_is_no_token_and_a_token_works_only_under_the_sites_name(site, path):
    assert browser_of(site, site.user).get(path).status_code == 401
    misdirected = {"Authorization": f"Bearer {site.token}", "Host": "elsewhere.example"}
    assert site.client().get(path, headers=misdirected).status_code == 400


def signed_in_again(site, person):
    browser = browser_of(site)
    assert browser.post("/sign-in", data={"login": person.name, "password": PASSWORD}).status_code == 302
    return replace(person, session=browser.cookies["teamsite_session"])


async def close_code(socket):
    async for _ in socket:
        pass
    return socket.close_code


def test_signing_out_closes_that_sessions_sockets_and_a_new_password_all_the_others(site, provider):
    laptop = site.person(password=PASSWORD)
    phone, tablet = signed_in_again(site, laptop), signed_in_again(site, laptop)
    team = make_team(site, provider, shared=True)
    chat = f"/ws/conversations/{laptop.api.post('/conversations', json={'team_id': team['id']}).json()['id']}/"
    change = {"current_password": PASSWORD, "password": PASSWORD[::-1], "again": PASSWORD[::-1]}

    async def story():
        async with socket_of(site, laptop, chat) as on_laptop, socket_of(site, phone, chat) as on_phone:
            await on_laptop.receive(), await on_phone.receive()
            browser_of(site, laptop).post("/sign-out")
            assert await close_code(on_laptop) == SIGNED_OUT
            await on_phone.send_json({"type": "send", "text": "Still here"})
            while "accepted" not in await on_phone.receive_json():
                pass
            browser_of(site, tablet).post("/account/", data=change)
            assert await close_code(on_phone) == SIGNED_OUT

    asyncio.run(story())
    assert handshake(site, phone) == 403


def test_writing_to_a_socket_that_is_closing_is_no_fault(site, provider):
    chat = site.create("/conversations", team_id=make_team(site, provider)["id"])["id"]
    logged = len(site.server.output)

    async def leave_the_close_unanswered():
        async with socket_of(site, site.user, f"/ws/conversations/{chat}/") as socket:
            await socket.receive()
            browser_of(site, site.user).post("/sign-out")
            run = site.create(f"/conversations/{chat}/messages", text="Go")
            assert site.api.get(f"/runs/{run['id']}", params={"wait": 60}).json()["ok"]

    asyncio.run(leave_the_close_unanswered())
    assert "Traceback" not in site.server.output[logged:]


@pytest.mark.parametrize("how", ["revoked", "deactivated"])
def test_a_live_stream_ends_with_its_token(site, provider, how):
    provider.script(hangs("Half"))
    conversation = site.create("/conversations", team_id=make_team(site, provider)["id"])
    run = site.create(f"/conversations/{conversation['id']}/messages", text="Go")
    with site.database():
        token = ApiToken.objects.get(user=site.user.pk)
    ending = {"revoked": f"/tokens/{token.pk}/revoke/", "deactivated": f"/people/{site.user.pk}/deactivate/"}[how]
    by = browser_of(site, site.user if how == "revoked" else site.person(admin=True))

    with site.api.stream("GET", f"/runs/{run['id']}/events", headers={"Accept": "text/event-stream"}) as stream:
        lines = stream.iter_lines()
        next(line for line in lines if "Half" in line)
        assert by.post(ending).status_code == 302
        last = json.loads([line for line in islice(lines, 40) if line][-1].removeprefix("data: "))
    # Deactivating stops the run too, which may reach the stream first.
    assert (how, last.get("status")) == ("deactivated", "stopped") or last["error"]["message"] == REVOKED
    by.post(f"/runs/{run['id']}/stop/")


def test_chat_completions_and_mcp_calls_end_in_an_error_with_their_token(site, provider):
    provider.always(hangs("Half"))
    team = make_team(site, provider, published=True)["id"]
    client = openai.OpenAI(base_url=f"{site.url}/v1", api_key=site.token, http_client=site.client())
    call = {"name": f"team_{team}", "arguments": {"task": "Go"}}
    body = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": call}
    accept = {"Accept": "application/json, text/event-stream"}

    stream = client.chat.completions.create(model=str(team), messages=[{"role": "user", "content": "Go"}], stream=True)
    with ThreadPoolExecutor() as threads:
        tool = threads.submit(site.api.post, f"{site.url}/mcp", json=body, headers=accept)
        wait_until(lambda: len(provider.requests) == 2, "both runs")
        with site.database():
            ApiToken.objects.filter(user=site.user.pk).delete()
        with pytest.raises(openai.APIError, match="token was revoked"):
            list(stream)
    answer = json.loads(tool.result().text.rpartition("data: ")[2])
    assert (answer["id"], answer["error"]["message"]) == (7, REVOKED)
