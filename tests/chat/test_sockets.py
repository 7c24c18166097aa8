import asyncio
from contextlib import asynccontextmanager

import aiohttp
import pytest
from django.conf import settings

from orchestration.models import User
from orchestration.web.chat.consumers import MOST_UNCONFIRMED
from tests.browser.chatting import make_team
from tests.chat.stored import long_conversation
from tests.support.provider import says

COMPLETED = 'data-status=\\"completed'


@asynccontextmanager
async def watching(site, person, pk, **query):
    headers = {"Cookie": f"{settings.SESSION_COOKIE_NAME}={person.session}", "Origin": site.url}
    address = f"{site.url}/ws/conversations/{pk}/"
    async with (
        asyncio.timeout(60),
        aiohttp.ClientSession() as client,
        client.ws_connect(address, params=query, headers=headers, max_msg_size=0) as socket,
    ):
        yield socket


async def read_until(socket, text):
    frames = [await socket.receive_str()]
    while text not in frames[-1]:
        frames.append(await socket.receive_str())
    return "".join(frames)


def test_bad_frames_are_refused_and_the_socket_carries_on(site, provider):
    conversation = site.create("/conversations", team_id=make_team(site, provider)["id"])

    async def talk():
        async with watching(site, site.user, conversation["id"]) as socket:
            for frame in ("nonsense", "[]", '{"type": "send", "text": 3}', '{"type": "send", "text": " "}'):
                await socket.send_str(frame)
                await read_until(socket, '"refused"')
            await socket.send_json({"type": "ping"})
            await read_until(socket, '"pong"')
            await socket.send_json({"type": "send", "text": "Hello"})
            return await read_until(socket, COMPLETED)

    assert "Here is my reply." in asyncio.run(talk())


def test_another_person_cannot_watch(site, provider):
    conversation = site.create("/conversations", team_id=make_team(site, provider)["id"])
    stranger = site.person()

    async def watch():
        async with watching(site, stranger, conversation["id"]):
            pass

    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        asyncio.run(watch())


def test_a_page_too_far_behind_is_told_to_load_again(site):
    with site.database():
        conversation = long_conversation(User.objects.get(pk=site.user.pk), runs=50, turns=1)

    async def reconnect(after, until):
        async with watching(site, site.user, conversation.pk, after=after) as socket:
            return await read_until(socket, until)

    assert "Reply" not in asyncio.run(reconnect(7, '"reload"'))
    missed = asyncio.run(reconnect(conversation.last_seq - 7, '"patches"'))
    assert ("Reply 50-1" in missed, "Reply 49-1" in missed) == (True, False)


def test_a_page_is_told_to_load_again_when_what_it_missed_is_too_large_to_send(site):
    with site.database():
        conversation = long_conversation(User.objects.get(pk=site.user.pk), runs=1, turns=1, filler="🙂" * 190_000)

    async def reconnect():
        async with watching(site, site.user, conversation.pk, after=1) as socket:
            return await read_until(socket, '"reload"')

    assert '"patches"' not in asyncio.run(reconnect())


def test_a_viewer_that_confirms_nothing_is_sent_no_more_until_it_does(site, provider):
    reply = "a" * 100_000
    provider.always(says(reply, pieces=(reply,)))
    team = make_team(site, provider, "group_chat", max_rounds=8)
    conversation = site.create("/conversations", team_id=team["id"])

    def run_to_its_end():
        run = site.create(f"/conversations/{conversation['id']}/messages", text="Go")
        assert site.api.get(f"/runs/{run['id']}?wait=50").json()["status"] == "completed"

    async def watch():
        async with watching(site, site.user, conversation["id"]) as socket:
            received = 0
            while received <= MOST_UNCONFIRMED:
                await asyncio.to_thread(run_to_its_end)
                while received <= MOST_UNCONFIRMED and COMPLETED not in (frame := await socket.receive_str()):
                    received += len(frame) if '"patches"' in frame else 0
                received += len(frame) if COMPLETED in frame else 0
            provider.always(says("The last word"))
            await asyncio.to_thread(run_to_its_end)
            await socket.send_str("are you there?")
            assert '"patches"' not in await read_until(socket, '"refused"')
            await socket.send_json({"type": "confirm", "sent": received})
            await read_until(socket, "The last word")

    asyncio.run(watch())
