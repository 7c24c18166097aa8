"""More requests, connections and model calls than a process can take at once."""

import asyncio
import socket
import sys
import threading
from collections import Counter
from contextlib import ExitStack

from asgiref.sync import sync_to_async

from teamsite import admission
from tests.support.provider import Gate, says
from tests.support.services import wait_until
from tests.support.site import MANAGE


class Server:
    """Its view notes its thread, and holds the caller "slow" until released."""

    def __init__(self):
        self.application, self.threads, self.release = admission.BoundedThreads(self.view), set(), asyncio.Event()

    async def view(self, scope, receive, send):
        self.threads.add(await sync_to_async(threading.get_ident)())
        if scope["headers"] == [(b"authorization", b"slow")]:
            await self.release.wait()
        await send({"status": 200, "headers": []})

    async def get(self, path, caller):
        sent = asyncio.Queue()
        await self.application({"path": path, "headers": [(b"authorization", caller)]}, None, sent.put)
        start = sent.get_nowait()
        return start["status"], dict(start["headers"]).get(b"Retry-After")


async def test_one_callers_requests_wait_for_a_few_threads_and_hold_up_nobody_else():
    server = Server()
    flood = asyncio.gather(*(server.get("/api/v1/teams", b"slow") for _ in range(510)))
    await asyncio.sleep(0)

    assert await server.get("/api/v1/teams", b"another") == (200, None)

    server.release.set()
    assert Counter(await flood) == {(200, None): 500, (429, b"2"): 10}
    assert len(server.threads) == admission.THREADS_FOR_ONE_CALLER + 1
    assert await server.get("/api/v1/teams", b"slow") == (200, None)


async def test_long_polls_share_one_thread_and_take_none_of_their_callers_turns():
    server = Server()
    polls = asyncio.gather(*(server.get("/api/v1/runs/1", b"slow") for _ in range(600)))
    server.release.set()
    assert (set(await polls), len(server.threads)) == ({(200, None)}, 1)


def test_with_few_open_files_clients_are_told_to_retry_and_wide_teams_still_finish(new_site, provider):
    limited = ("sh", "-c", 'ulimit -n 128 && exec "$@"', "sh", sys.executable, MANAGE)
    site, gate = new_site(program=limited).serve().with_new_admin(), Gate()
    provider.always(lambda request: says("Done").held(gate))
    model = site.create("/llm-configurations", name="Model", base_url=provider.url, api_key="key", model="mock")
    agents = [site.create("/agents", name=f"Agent {n}", llm_configuration_id=model["id"]) for n in range(30)]
    team = site.create("/teams", name="Wide", team_type="concurrent", members=[{"agent_id": a["id"]} for a in agents])
    conversations = [site.create("/conversations", team_id=team["id"]) for _ in range(4)]
    runs = [site.create(f"/conversations/{each['id']}/messages", text="Go") for each in conversations]
    wait_until(lambda: gate.arrivals >= 8, "the calls")

    with ExitStack() as crowd:
        for _ in range(12):
            crowd.enter_context(socket.create_connection(("127.0.0.1", site.port)))
        refused = site.client(headers=site.api.headers).get("/api/v1/teams")
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
    assert "Send it again" in refused.json()["detail"]
    assert gate.arrivals == 8

    gate.release()
    ended = [site.api.get(f"/runs/{run['id']}?wait=60").json() for run in runs]
    assert [(run["ok"], run["usage"]["model_calls"]) for run in ended] == [(True, 30)] * 4
