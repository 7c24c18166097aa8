import re
from itertools import count

from ..events import HandedOver
from ..run import Ending, Run
from ..spec import Member
from ..transcript import Entry, fenced, note
from ..turn import HandedOff, Replied

_SENTENCE = re.compile(r"[^.!?\n。！？؟]*[.!?\n。！？؟]?")
_FIGURE = re.compile(r"\d")
_QUESTION_MARKS = ("?", "？", "؟")


async def handoff(run: Run) -> Ending:
    speaker, handoffs, automatic_responses = _in_charge(run), 0, 0
    answers: list[str] = []
    users_messages = turns_weighed = 0
    for number in count(1):
        key = run.key(f"turn/{number}")
        turn = await run.take_turn(speaker, key)
        assert isinstance(turn, Replied)
        if not isinstance(turn, HandedOff):
            speaker = turn.member
            run.transcript[-1] = run.transcript[-1].model_copy(update={"floor": speaker.id})
            # What a person has said since calls for a new answer.
            if users_messages != (users_messages := len(run.user_entries) - automatic_responses):
                answers = []
            answers = _with_reply(
                answers, turn.text, run.team.auto_response, after_new_work=_new_work(run, turns_weighed)
            )
            run.answer, turns_weighed = "\n\n".join(answers), len(run.turns)
            if not (automatic := run.automatic_answer(f"{key}/question")):
                break
            automatic_responses += 1
            run.transcript.append(Entry(kind="user", text=automatic.text))
        elif handoffs < run.team.max_handoffs:
            speaker, handoffs = turn.to, handoffs + 1
            _hand_over(run, f"{key}/handoff", turn)
        else:
            text = f"The run stopped at Max Handoffs ({handoffs}): the members kept passing the task around."
            run.scope.tell(f"{key}/limit", text)
            return Ending(run.answer or run.last_reply or text, "handoff_limit")
    return Ending(run.answer)


def _with_reply(answers: list[str], reply: str, response: str, *, after_new_work: bool) -> list[str]:
    """The Automatic Response tells a member nothing new, so a reply to it replaces only a question, never an answer."""
    if not answers:
        return [reply]
    *earlier, latest = answers
    sentences = [sentence.strip() for sentence in _SENTENCE.findall(latest) if re.search(r"\w", sentence)]
    questions = [sentence for sentence in sentences if sentence.endswith(_QUESTION_MARKS)]
    if questions == sentences:
        return [*earlier, reply]
    first_figure = _FIGURE.search(reply) and not any(map(_FIGURE.search, answers))
    adds = (first_figure or (questions and len(reply) > len(latest))) and not _echoes(reply, response)
    return [*answers, reply] if (after_new_work or adds) and reply not in answers else answers


def _echoes(reply: str, response: str) -> bool:
    words = set(re.findall(r"\w+", response.casefold()))
    return len(words & set(re.findall(r"\w+", reply.casefold()))) * 3 >= len(words) * 2 and len(reply) < 5 * len(
        response
    )


def _new_work(run: Run, since: int) -> bool:
    """Whether a tool has run in the turns after the first `since`, or a new member has taken over."""
    spoken = {turn.member.id for turn in run.turns[:since]}
    return any(turn.tool_runs or turn.member.id not in spoken for turn in run.turns[since:])


def _in_charge(run: Run) -> Member:
    floor = next((entry.floor for entry in reversed(run.history) if entry.floor), None)
    return run.team.member(floor) or run.team.starting_member


def _hand_over(run: Run, key: str, turn: HandedOff) -> None:
    sender, receiver = turn.member, turn.to
    event = HandedOver(
        key=key, member=sender.name, member_id=sender.id, to=receiver.name, to_id=receiver.id, note=turn.note
    )
    run.scope.record(key, None, event)
    their_note = fenced("Their note", turn.note) if "\n" in turn.note else f"Their note: {turn.note}"
    with_note = f" {their_note}" if turn.note else ""
    run.transcript.append(note(f"{sender.name} handed off to {receiver.name}.{with_note}", floor=receiver.id))
