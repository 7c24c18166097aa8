"""Only the time in which a model or a tool works for a run is its time."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db.models import F

from orchestration.inspection.timeline import most_at_once, working_seconds
from orchestration.models import Conversation, Event, ModelCall, Run
from tests.comparisons.comparing import by_key, compare
from tests.support.provider import says


@pytest.mark.usefixtures("worker")
def test_the_wait_behind_max_concurrent_calls_is_no_entrys_time(api, provider):
    provider.always(says("One two three", pace=0.01))
    model = {"llm_configuration_id": api.make_configuration(provider, max_concurrent_calls=1)["id"]}
    team = api.make_team(provider, "sequential", *({"name": name, **model} for name in ("Ana", "Ben", "Cy")))

    entries = by_key(compare(api, team, types=["sequential", "concurrent"]))

    calls = ModelCall.objects.all()
    # Shortened by more than the stored start is rounded.
    assert (
        most_at_once(
            (call.started_at.timestamp(), call.started_at.timestamp() + call.duration - 1e-4) for call in calls
        )
        == 1
    )
    for entry in entries.values():
        own = sum(call.duration for call in calls if call.run_id == entry["run_id"])
        assert entry["seconds"] == pytest.approx(own, abs=1e-3)


@pytest.mark.usefixtures("worker")
def test_the_chats_footer_leaves_out_the_wait_for_a_person(api, provider, client, admin):
    run = api.ask(api.make_team(provider, "sequential", "Ana", "Ben", pause_between_turns=True))
    Event.objects.update(created_at=F("created_at") - timedelta(hours=2))
    ModelCall.objects.update(started_at=F("started_at") - timedelta(hours=2))
    api.respond(run, "continue")
    ModelCall.objects.update(duration=21)

    client.force_login(admin)
    assert ">42.0 s<" in client.get(f"/conversations/{run['conversation_id']}/").text


def test_tools_count_but_not_their_approval_or_a_crash(user):
    conversation = Conversation.objects.create(owner=user)
    run = Run.objects.create(conversation=conversation, owner=user, stored_spec={}, message={})
    running, waiting, queued = ({"status": status} for status in ("running", "waiting", "queued"))
    story = [
        *((0, "status_changed", running), (1, "tool_requested", {"key": "a"}), (1, "status_changed", waiting)),
        *((100, "status_changed", running), (103, "tool_completed", {"key": "a"})),
        *((104, "tool_requested", {"key": "b"}), (104, "tool_requested", {"key": "c"})),
        *((500, "status_changed", queued), (501, "status_changed", running)),
        *((503, "tool_completed", {"key": "b"}), (505, "tool_completed", {"key": "c"})),
    ]
    for seq, (second, kind, data) in enumerate(story, 1):
        at = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=second)
        Event.objects.create(conversation=conversation, run=run, seq=seq, type=kind, data=data, created_at=at)

    assert working_seconds([run.pk]) == {run.pk: 3 + 4}
