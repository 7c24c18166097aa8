"""Long conversations, written straight to the database, and files to put in them."""

import io

from PIL import Image

from orchestration.engine import events, spec
from orchestration.engine.usage import Usage
from orchestration.models import Conversation, Event, Run

TEAM = spec.Team(team_type="group_chat", members=(spec.Member(name="Ana"), spec.Member(name="Ben")))


def _run_events(number, turns, filler):
    yield events.UserMessageSent(text=f"Question {number}.")
    yield events.StatusChanged(status="running")
    for turn in range(1, turns + 1):
        about = {"key": f"turn/{turn}", "member": "Ana", "member_id": "Ana"}
        text = f"Reply {number}-{turn}. {filler}"
        yield events.TurnStarted(**about)
        call = {"key": f"turn/{turn}/reply/1", "member": "Ana", "acting_as": "member", "purpose": "turn"}
        yield events.ModelCalled(**call, usage=Usage(model_calls=1))
        yield events.TurnCompleted(**about, text=text)
    yield events.Output(text=text, stop_reason="finished")
    yield events.StatusChanged(status="completed", stop_reason="finished")


def long_conversation(owner, *, runs, turns, filler=""):
    conversation = Conversation.objects.create(owner=owner, title="Long")
    ended = {"status": "completed", "stop_reason": "finished", "model_calls": turns, "message": {}}
    stored = Run.objects.bulk_create(
        Run(conversation=conversation, owner=owner, stored_spec=TEAM.model_dump(mode="json"), **ended)
        for _ in range(runs)
    )
    story = [(run, event) for number, run in enumerate(stored, 1) for event in _run_events(number, turns, filler)]
    Event.objects.bulk_create(
        Event(conversation=conversation, run=run, seq=seq, type=event.type, data=event.model_dump(mode="json"))
        for seq, (run, event) in enumerate(story, 1)
    )
    conversation.last_seq = len(story)
    conversation.save()
    return conversation


def picture(kind="png", colour="red", pages=1):
    image, saved = Image.new("RGB", (200, 100), colour), io.BytesIO()
    image.save(saved, kind, append_images=[Image.new("RGB", image.size, "blue")] * (pages - 1))
    return saved.getvalue()


def pdf(pages):
    """The first page is red, and the others are blue."""
    return picture("pdf", pages=pages)
