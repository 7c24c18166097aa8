import json

import pytest

from orchestration.runtime.live.push import conversation_group, push
from tests.support.provider import Gate, breaks_off, says
from tests.support.services import wait_until


def test_a_viewer_who_comes_mid_turn_gets_the_text_so_far_and_then_the_rest(api, provider, worker):
    gate = Gate()
    provider.script(says("One two three four").held(gate, after="One two"))
    run = api.send(api.make_team(provider, "sequential", "Ana"))
    with api.following(run) as first:
        wait_until(lambda: first.text == "One two", "the text")
        with api.following(run) as late:
            wait_until(lambda: late.text == "One two", "the text")
            gate.release()
            wait_until(lambda: first.ended and late.ended, "the end of the run")
    assert first.text == late.text == "One two three four"
    assert first.seqs == late.seqs == [event["seq"] for event in api.events(run)]


def test_a_retried_stream_does_not_double_its_text(api, provider, worker):
    gate = Gate()
    provider.script(breaks_off("Half of it").held(gate, after="Half"), says("All of it"))
    with api.following(api.send(api.make_team(provider, "sequential", "Ana"))) as heard:
        wait_until(lambda: heard.text == "Half", "the text")
        gate.release()
        wait_until(lambda: heard.ended, "the end of the run")
    assert heard.text == "All of it"


def test_a_delta_after_a_gap_is_left_out_and_the_text_mended(api, provider, worker):
    gate = Gate()
    provider.script(says("One two").held(gate, after="One"))
    run = api.send(api.make_team(provider, "sequential", "Ana"))
    with api.following(run) as heard:
        wait_until(lambda: heard.text == "One", "the text")
        stray = {"type": "deltas", "run": run["id"], "seq": heard.seqs[-1], "again": False}
        push(conversation_group(run["conversation_id"]), {**stray, "deltas": [("turn/1", "text", 50, "stray")]})
        gate.release()
        wait_until(lambda: heard.ended, "the end of the run")
    assert heard.text == "One two"


@pytest.mark.parametrize(("settings", "status"), [({}, "completed"), ({"pause_between_turns": True}, "waiting")])
def test_the_event_stream_carries_deltas_and_closes_when_the_run_ends_or_waits(site, provider, settings, status):
    gate = Gate()
    provider.script(says("One two").held(gate, after="One"))
    model = site.create("/llm-configurations", name="Streams", base_url=provider.url, model="mock")
    agents = [site.create("/agents", name=name, llm_configuration_id=model["id"]) for name in ("Ana", "Ben")]
    members = [{"agent_id": agent["id"]} for agent in agents]
    team = site.create("/teams", name="Crew", team_type="sequential", members=members, **settings)
    run = site.create(f"/conversations/{site.create('/conversations', team_id=team['id'])['id']}/messages", text="Go")

    events = []
    with site.api.stream("GET", f"/runs/{run['id']}/events", headers={"Accept": "text/event-stream"}) as response:
        for line in response.iter_lines():
            events += [json.loads(line.removeprefix("data:"))] if line.startswith("data:") else []
            if events and events[-1]["type"] == "delta":
                gate.release()
    assert (
        "".join(event["text"] for event in events if event["type"] == "delta" and event["key"] == "turn/1") == "One two"
    )
    assert [event for event in events if "seq" in event] == site.api.get(f"/runs/{run['id']}/events").json()["items"]
    assert events[-1]["status"] == status
