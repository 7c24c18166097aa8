"""Each limit, just past it and far past it, on a server that the system kills if it takes much memory or time."""

import json
import resource
import shlex
import sys
from pathlib import Path

import psutil
import pytest

from tests.access.visiting import browser_of
from tests.browser.chatting import make_team
from tests.support.provider import calls, hangs
from tests.support.services import wait_until
from tests.support.site import Site
from tests.tools.chat import Chat

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit a process that is running.")

MB = 1024 * 1024
SPARE_MEMORY = 250 * MB
SPARE_CPU_SECONDS = 20
FLOOD = shlex.join([sys.executable, str(Path(__file__).with_name("flood_server.py"))])


@pytest.fixture(scope="module")
def capped_site(tmp_path_factory):
    # Otherwise every thread reserves memory of its own, which the cap would count.
    site = Site(tmp_path_factory.mktemp("site"), MALLOC_ARENA_MAX="1")
    try:
        yield site.serve().with_new_admin()
    finally:
        site.close()


def cap(site, spare_memory):
    server = psutil.Process(site.server.popen.pid)
    seconds = int(sum(server.cpu_times()[:2])) + SPARE_CPU_SECONDS
    for kind, most in (resource.RLIMIT_DATA, server.memory_info().data + spare_memory), (resource.RLIMIT_CPU, seconds):
        server.rlimit(kind, (most, server.rlimit(kind)[1]))


@pytest.fixture
def site(capped_site):
    cap(capped_site, SPARE_MEMORY)
    yield capped_site
    assert capped_site.client().get("/healthz").status_code == 200
    assert "MemoryError" not in capped_site.server.output


@pytest.fixture
def browser(site):
    return browser_of(site, site.user)


@pytest.fixture
def chat(site, provider):
    team = make_team(site, provider)
    return f"/conversations/{site.create('/conversations', team_id=team['id'])['id']}"


def refused(response, limit, *typed):
    assert response.status_code in (400, 413, 422), response.text[:500]
    assert [text[:50] for text in (limit, *typed) if text not in response.text] == [], response.text[-3000:]


def team_form(size):
    keys = [f"new-{number}" for number in range(size)]
    rows = {f"{key}-{field}": f"{field} of {key}" for key in keys for field in ("name", "role", "system_message")}
    unused = ("model", "tools", "routes_to", "agent_digest", "default_role_digest")
    rules = json.dumps({key: [other for other in keys[:50] if other != key] for key in keys[:50]})
    team = {"name": "Crowd", "team_type": "handoff", "member": keys, "handoff_rules": rules}
    return team | rows | {f"{key}-{field}": "" for key in keys for field in unused}


def test_the_form_takes_50_members_with_every_handoff_rule(browser):
    assert browser.post("/teams/new/", data=team_form(50)).status_code == 302


@pytest.mark.parametrize("size", [51, 1000])
def test_more_members_in_the_form(browser, size):
    refused(browser.post("/teams/new/", data=team_form(size)), "50 members", f"system_message of new-{size - 1}")


@pytest.mark.parametrize("size", [51, 200_000])
def test_more_members_in_the_api_or_a_file(site, size):
    refused(site.api.post("/teams", json={"name": "Crowd", "members": [{"agent_id": 1}] * size}), "50 members")
    members = [{"name": str(number)} for number in range(size)]
    file = {"format": "teamsite.team", "version": 1, "name": "Crowd", "team_type": "sequential", "members": members}
    refused(site.api.post("/teams/import", json=file), "members: there can be at most 50")


@pytest.mark.parametrize("length", [200_001, 5_000_000])
def test_a_longer_message_or_system_message(site, browser, chat, length):
    text = "a" * length
    refused(site.api.post(f"{chat}/messages", json={"text": text}), "200,000")
    refused(site.api.post("/agents", json={"name": "Wordy", "system_message": text}), "200,000")
    refused(browser.post(f"{chat}/send/", data={"text": text}), "200,000")
    refused(browser.post("/agents/new/", data={"name": "Wordy", "system_message": text}), "200,000", "Wordy", text)
    refused(browser.post("/teams/new/", data=team_form(1) | {"new-0-system_message": text}), "200,000", "Crowd", text)
    completion = {"model": str(site.api.get(chat).json()["team_id"]), "messages": [{"role": "user", "content": text}]}
    refused(site.api.post(f"{site.url}/v1/chat/completions", json=completion), "200,000")


def test_more_or_larger_attachments(site, browser, chat, tmp_path):
    large = tmp_path / "large.txt"
    for size in 25 * MB + 1, SPARE_MEMORY:
        with large.open("wb+") as file:
            file.truncate(size)
            refused(site.api.post(f"{chat}/attachments", files={"files": file}), "25 MB", "large.txt")
    refused(browser.post(f"{chat}/send/", files=[("files", ("note.txt", b"Hi"))] * 21), "the limit is 20")
    assert not list(site.data_dir.glob("files/*"))


@pytest.mark.parametrize("kind", ["teams", "workflows"])
@pytest.mark.parametrize("size", [5 * MB + 1, 15 * MB])
def test_a_larger_import(site, browser, kind, size):
    refused(site.api.post(f"/{kind}/import", content=b"[" * size), "5 MB")
    refused(browser.post(f"/{kind}/import/", files={"file": ("large.json", b"[" * size)}), "5 MB")


@pytest.mark.parametrize("size", [101, 50_000])
def test_more_workflow_nodes(site, browser, size):
    nodes = [{"key": f"step-{number}", "kind": "approval"} for number in range(size)]
    refused(site.api.post("/workflows", json={"name": "Long", "nodes": nodes}), "100 nodes")
    form = {"name": "Long flow", "nodes": json.dumps(nodes)}
    refused(browser.post("/workflows/new/", data=form), "100 nodes", "Long flow", f"step-{size - 1}")


@pytest.mark.parametrize("size", [21, 400_000, 1_000_000])
def test_more_attachment_ids(site, chat, size):
    answer = site.api.post(f"{chat}/messages", json={"text": "Hi", "attachment_ids": [0] * size})
    refused(answer, "20 attachments")
    assert len(answer.content) < 500


def test_no_flood_of_wrong_values_gets_a_long_answer(site, browser, chat):
    unknown, zeros, empty = dict.fromkeys(map(str, range(200_000)), 0), [0] * 400_000, [{}] * 4_000_000
    nodes = [{"key": "a", "kind": "approval", "after": [dict.fromkeys("abcdefgh", 0)] * 200}] * 100
    file = {"format": "teamsite.workflow", "version": 1, "name": "Flow"}
    completion = {"model": "1", "messages": [{"role": "user", "content": zeros}]}
    answers = [
        ("200,000 fields", site.api.post("/agents", json=unknown)),
        ("no such field", site.api.post("/agents", json={"a" * 3_000_000: 0})),
        ("10,000 items", site.api.post("/agents", json={"asks_first": unknown})),
        ("10,000 items", site.api.post("/teams", json={"handoff_rules": {"1": zeros}})),
        ("10,000 items", site.api.post("/notifications", json={"statuses": zeros})),
        ("9,000 values are wrong", site.api.post("/notifications", json={"statuses": zeros[:9000]})),
        ("values are wrong", site.api.post("/workflows", json={"name": "Flow", "nodes": nodes})),
        ("values are wrong", site.api.post("/workflows/import", json=file | {"nodes": nodes})),
        ("500,000 values", site.api.post("/workflows/import", json=file | {"nodes": empty[:1_000_000]})),
        ("500,000 values", site.api.post("/teams", json={"members": empty})),
        ("500,000 values", site.api.post(f"{site.url}/v1/chat/completions", json={"messages": empty})),
        ("500,000 values", site.api.post(f"{site.url}/mcp", json=empty[:1_000_000])),
        ("messages.0.content", site.api.post(f"{site.url}/v1/chat/completions", json=completion)),
    ]
    for limit, answer in answers:
        refused(answer, limit)
        assert len(answer.content) < 30_000


def test_more_tool_rounds(site, provider):
    provider.always(calls("calculator", expression="1+1"))
    assert "after 25 rounds" in Chat(site, provider, ["calculator"]).send()["error"]
    assert len(provider.requests) == 26


def test_a_longer_tool_result(site, provider):
    site.create("/mcp-servers", name="Flood", command=FLOOD)
    result = Chat(site, provider, ["flood__pour"]).result_of(calls("flood__pour"))
    assert result[100_000:].strip().startswith("[Cut at 100,000 of")


def test_more_runs_at_once_queue_and_hold_up_nobody_else(site, provider):
    provider.always(hangs("Half"))
    team, eager = make_team(site, provider, shared=True), site.person().api
    for _ in range(201):
        conversation = eager.post("/conversations", json={"team_id": team["id"]}).json()
        eager.post(f"/conversations/{conversation['id']}/messages", json={"text": "Go"})
    wait_until(lambda: len(provider.requests) == 200, "200 runs to be at work")
    provider.always("Whole")
    assert Chat(site, provider).send()["output"] == "Whole"
    assert eager.get("/runs", params={"status": "queued"}).json()["count"] == 1
