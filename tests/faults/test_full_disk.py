"""A limit on the size of files stands in for a full disk."""

import asyncio
import resource
import shutil
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.access.visiting import browser_of, socket_of
from tests.support.provider import Gate, says
from tests.support.services import wait_until
from tests.support.site import MANAGE
from tests.tools.chat import Chat, stored, upload

pytestmark = pytest.mark.skipif(not shutil.which("prlimit"), reason="Only Linux can limit a process that is running.")

CAUSE = "cannot write to its disk"


@contextmanager
def room_for(site, size):
    server = psutil.Process(site.server.popen.pid)
    before = server.rlimit(resource.RLIMIT_FSIZE)
    server.rlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        server.rlimit(resource.RLIMIT_FSIZE, before)


async def sent_on_the_socket(site, conversation):
    async with socket_of(site, site.user, f"/ws/conversations/{conversation}/") as socket:
        await socket.send_json({"type": "send", "text": "Hello"})
        while "refused" not in (frame := await socket.receive_json()):
            assert "accepted" not in frame
        return frame["refused"]


def test_every_interface_says_why_and_a_run_loses_nothing(private_site, provider):
    site, gate = private_site, Gate()
    chat, idle, browser = Chat(site, provider), Chat(site, provider), browser_of(site, site.user)
    provider.script(says("Paid for").held(gate))
    run = site.create(f"/conversations/{chat.id}/messages", text="Go")
    assert gate.reached.wait(60)

    with room_for(site, 40_000):
        gate.release()
        wait_until(lambda: CAUSE in site.server.output, "the log to say so")
        completion = {"model": str(chat.team), "messages": [{"role": "user", "content": "Hi"}]}
        answers = {
            "text/plain": [
                site.client().get("/healthz"),
                browser.post(f"/conversations/{idle.id}/send/", data={"text": "Hi"}),
            ],
            "text/html": [browser.post(f"/teams/{chat.team}/duplicate/", headers={"Accept": "text/html"})],
            "application/json": [
                site.api.post("/conversations", json={"team_id": chat.team}),
                site.api.post(f"{site.url}/v1/chat/completions", json=completion),
                *(
                    upload(site.api, f"/conversations/{idle.id}/attachments", {"a.txt": b"a" * n})
                    for n in (9, 50_000, 3_000_000)
                ),
            ],
        }
        for kind, answer in ((key, each) for key, group in answers.items() for each in group):
            assert (answer.status_code, answer.headers["Content-Type"].partition(";")[0]) == (503, kind), answer.url
            assert CAUSE in answer.text
        assert CAUSE in asyncio.run(sent_on_the_socket(site, idle.id))
        assert site.api.get(f"/runs/{run['id']}").json()["status"] == "running"

    assert (chat.settled(run)["output"], len(provider.requests)) == ("Paid for", 1)
    assert site.client().get("/healthz").status_code == 200
    assert stored(site) == set()


def test_start_up_gives_a_sentence(new_site):
    site = new_site(program=("prlimit", "--fsize=20000", sys.executable, "-B", MANAGE))
    refusal = site.command("serve", "--port", site.port, check=False)
    assert refusal.returncode == 1
    assert refusal.stderr.startswith(f"Teamsite {CAUSE}")
    assert refusal.stderr.count("\n") == 1
