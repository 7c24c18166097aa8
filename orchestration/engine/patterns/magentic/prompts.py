"""What the lead and its workers are told. Try any change with the `answers` benchmark, on a small model.

Such a model copies an example's words into its reply, so fields are described and not shown.
"""

from collections.abc import Sequence

from ...entries import Entry, fenced, note
from ...ledger import TaskLedger
from ...result import StopReason
from ...spec import Member
from ...turns.briefing import reminder, restated, with_reminder

LEAD = (
    "You are {name}, and lead a team. Each worker has knowledge that you lack, so ask them and never guess:\n{roster}"
)
ANSWERING = "You are {name}, and you answer the user for this team:\n{roster}"

LEDGER_GUIDE = """\
A progress ledger is a JSON object. Each of these fields is an object with a short "reason" and an "answer":
- is_request_satisfied: true only if the workers' replies give everything that the user asked for.
- is_in_loop: true if the same question got the same reply twice.
- is_progress_being_made: true, unless the last reply added nothing new.
- next_speaker: the worker whose role best fits what is missing.
- instruction_or_question: the question or task itself, as you would say it to that worker. Ask for one missing thing, \
and give the details found so far.
Your earlier ledgers are shown cut down to their assignments."""

PARALLEL_GUIDE = """
Last, parallel_assignments is a list of objects with a "speaker" and an "instruction": up to {others} other workers \
whose steps need nobody's reply first, or []."""

_FACTS = (
    "brief notes under the headings GIVEN OR VERIFIED FACTS (only what was said above), FACTS TO LOOK UP (as open "
    "questions), FACTS TO DERIVE and EDUCATED GUESSES (usually none)"
)
_PLAN = "a few short bullets, each naming a worker whose role fits and what to ask of them"
_NO_WORKER = "If the message is only small talk, the plan is to reply directly"

ASK_FACTS = f"Do not answer yet. Write {_FACTS}. Write nothing else."
ASK_PLAN = f"The workers: {{workers}}.\nNow write the plan: {_PLAN}. {_NO_WORKER}. Write nothing else."
ASK_NEW_FACTS = f"{{trouble}} Rewrite the facts as {_FACTS}. Keep every finding. Write nothing else."
ASK_NEW_PLAN = (
    f"The workers: {{workers}}.\nNow write a new plan: {_PLAN}. {{trouble}}\n"
    "The new plan must take that into account, and leave out every step that is no longer wanted. Write nothing else."
)
# With the given facts first, a small model invents some. Given a most, it pads the list to reach it.
_OPENING = """\
Plan how to answer that message. Do not answer it yourself. Reply with one line of JSON, with three fields:
- facts: one short string. Write "FACTS TO LOOK UP:" and a question for each thing that the user wants to know. Add a \
line of GIVEN OR VERIFIED FACTS (the user's own words), FACTS TO DERIVE or EDUCATED GUESSES only if there are any.
- plan: one string, with a short bullet for each step, in the order of need: its topic, then the worker who knows it.
- progress: the progress ledger. No worker has replied yet, and is_progress_being_made is true. Its next_speaker and \
instruction are those of the plan's first bullet alone.{others}

The workers: {workers}.
{request}
{small_talk}, and the request is satisfied."""
# A small model asks its workers about "Good morning" unless it is given these words, and then uses them for anything.
_SMALL_TALK = 'If that asks for nothing (a greeting, or thanks), then facts is "None", the plan is "Reply directly"'
_OTHER_BULLETS = " Each other bullet goes in parallel_assignments, unless it needs a reply first."
_FIRST_LEDGER = (
    "No worker has replied yet, so is_request_satisfied is false, unless the plan is to reply directly. "
    "is_progress_being_made is true. Write the progress ledger, as one line of JSON."
)
# Asked to "quote", a model opens a quotation mark, which ends the reason's string.
_LATER_LEDGER = (
    "Write the progress ledger, as one line of JSON. In the first reason, say in a sentence what the replies give "
    "for that request"
)
_IF_YOU_COULD = (
    ", and whether you could now answer it in full. Its answer is true if you could, and false if you need more."
)
# Left to judge, a small model names what is missing and then answers true.
_PLAN_NOT_DONE = (
    ". Workers who are needed were not asked yet, so its answer is false, unless the replies give their part too."
)
_GIVING_UP = " If no worker can supply what is missing, next_speaker is null."
ASK_AGAIN = "That could not be read: {problem}. Reply with the whole progress ledger, as JSON alone."
NOT_AN_ANSWER = "Write the answer itself, for a person to read: no ledger and no tool call."

_WITH_TOOLS = (
    "Do only what the lead asks, keeping to any condition in the user's request that bears on it. "
    "Call a tool if that needs one. Make nothing up."
)
DO_YOUR_PART = "Do your part of the plan."
LAST_RESORT = "Add what you can to what has been found so far."

_ANSWER = (
    "Write only your reply to the user, in their language, and without naming teammates. Put the findings above "
    "together into a full answer, with their figures, names and sources unchanged. "
    "If the user asked for something that was not found, say so, and do not guess."
)
_LIMITS: dict[StopReason, str] = {
    "round_limit": "The rounds are used up.",
    "reset_limit": "The team has stalled for good.",
    "budget": "The budget is used up.",
}


def ask_opening(request: str, workers: str, *, parallel: bool, may_be_small_talk: bool) -> str:
    others, small_talk = _OTHER_BULLETS if parallel else "", _SMALL_TALK if may_be_small_talk else _NO_WORKER
    return _OPENING.format(request=request, workers=workers, others=others, small_talk=small_talk)


def ask_first_ledger(request: str, workers: str) -> str:
    return f"The workers: {workers}.\n{request}\n{_FIRST_LEDGER}"


def ask_ledger(request: str, planned: str, others: str, repeating: str, *, may_give_up: bool) -> str:
    """`planned` and `others` are the workers who have not been asked."""
    unasked = [planned and f"Needed, but not asked yet: {planned}.", others and f"Not asked yet: {others}."]
    asked = "\n".join(filter(None, unasked)) or "Every worker has been asked."
    if repeating:
        asked += f"\n{repeating} has only repeated an earlier reply, so asking again will add nothing."
    verdict = _PLAN_NOT_DONE if planned else _IF_YOU_COULD
    return f"{asked}\n{request}\n{_LATER_LEDGER}{verdict}{_GIVING_UP if may_give_up else ''}"


def instruct(worker: Member, instruction: str, user_entries: Sequence[Entry]) -> str:
    asked, task = f"The lead asks you: {instruction}", user_entries[0].text
    if not (worker.tools or worker.knowledge or any(entry.files for entry in user_entries)):
        return with_reminder(asked, worker, task)
    # Told to state its facts, it would talk about its tools instead of calling them.
    return f"{asked}\n{restated(user_entries)}\n\n{reminder(worker, task)}{_WITH_TOOLS}"


def ask_answer(request: str, stop_reason: StopReason, *, anyone_asked: bool) -> str:
    if stop_reason != "finished":
        return f"{request}\n\n{_LIMITS[stop_reason]} {_ANSWER} Report what was found, and say plainly what is missing."
    return f"{request}\n\n{_ANSWER if anyone_asked else 'Now reply to the user, in their language. Invent no facts.'}"


def sourced_note(statements: str) -> Entry:
    label = "These come from a teammate's own records or tools, so they are right wherever the replies differ"
    return note(fenced(label, statements))


def task_ledger_note(ledger: TaskLedger) -> Entry:
    return Entry(kind="plan", text=f"Facts:\n{ledger.facts}\n\nPlan:\n{ledger.plan}")
