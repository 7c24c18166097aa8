"""A run's model calls as rows."""

from datetime import UTC, datetime
from typing import Any

from orchestration.engine.calls.model_call import event_of
from orchestration.engine.messages import Request
from orchestration.engine.ports import CallRecord
from orchestration.engine.usage import Reservation, Usage
from orchestration.models import ModelCall, Run

from . import rows
from .exchanges import Packer
from .recording import Recorder, Written


def call_row(run: Run, call: CallRecord, exchange: str) -> dict[str, Any]:
    return dict(
        run_id=run.pk,
        owner_id=run.owner_id,
        subject=run.stored_spec["name"],
        key=call.key,
        caller=call.caller,
        acting_as=call.acting_as,
        purpose=call.purpose,
        configuration=call.configuration,
        model_name=call.model_name,
        attempt=call.attempt,
        failed=bool(call.error),
        started_at=datetime.fromtimestamp(call.started_at, UTC),
        first_token_after=call.first_token_after,
        duration=call.duration,
        exchange=exchange,
        **dict(call.usage),
    )


def as_under_way(call: CallRecord, reserved: Reservation) -> dict[str, Any]:
    """For `Run.calls_under_way`."""
    fields = {name: value for name, value in vars(call).items() if name not in ("request", "reply", "usage")}
    return {"call": fields, "usage": dict(call.usage), "reserved": reserved}


def count_cut_off_calls(recorder: Recorder, run: Run) -> None:
    """Inside `writing()`, for a run that nobody is working on. The provider may have billed them."""
    calls = [
        CallRecord(**stored["call"], request=Request("", ()), reply=None, usage=Usage(**stored["usage"]))
        for stored in run.calls_under_way.values()
    ]
    if not calls:
        return
    packer = Packer()
    rows.insert(ModelCall, [call_row(run, call, packer.pack(call)) for call in calls])
    packer.store(run.conversation_id, set())
    recorder.write(run, [Written([event_of(call) for call in calls])])
    changes = {**dict(sum((call.usage for call in calls), run.usage)), "calls_under_way": {}}
    for name, value in changes.items():
        setattr(run, name, value)
    rows.update(Run, run.pk, **changes)
