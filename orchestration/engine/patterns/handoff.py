from itertools import count

from ..events import HandedOver
from ..run import Ending, Run
from ..spec import Member
from ..transcript import Entry, note
from ..turn import HandedOff


async def handoff(run: Run) -> Ending:
    speaker, handoffs = _in_charge(run), 0
    for number in count(1):
        key = run.key(f"turn/{number}")
        turn = await run.take_turn(speaker, key)
        if not isinstance(turn, HandedOff):
            speaker = turn.member
            run.transcript[-1] = run.transcript[-1].model_copy(update={"floor": speaker.id})
            if not (automatic := run.automatic_answer(f"{key}/question")):
                break
            run.transcript.append(Entry(kind="user", text=automatic.text))
        elif handoffs < run.team.max_handoffs:
            speaker, handoffs = turn.to, handoffs + 1
            _hand_over(run, f"{key}/handoff", turn)
        else:
            text = f"The run stopped at Max Handoffs ({handoffs}): the members kept passing the task around."
            run.scope.tell(f"{key}/limit", text)
            return Ending(run.last_reply or text, "handoff_limit")
    return Ending(run.last_reply)


def _in_charge(run: Run) -> Member:
    floor = next((entry.floor for entry in reversed(run.history) if entry.floor), None)
    return run.team.member(floor) or run.team.starting_member


def _hand_over(run: Run, key: str, turn: HandedOff) -> None:
    sender, receiver = turn.member, turn.to
    event = HandedOver(
        key=key, member=sender.name, member_id=sender.id, to=receiver.name, to_id=receiver.id, note=turn.note
    )
    run.scope.record(key, None, event)
    with_note = f" Their note: {turn.note}" if turn.note else ""
    run.transcript += [
        note(f"{sender.name} handed off to {receiver.name}.{with_note}", floor=receiver.id),
        note(f"{receiver.name}, you are now in charge. Carry on with the user's request.", only_for=receiver.id),
    ]
