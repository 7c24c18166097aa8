"""What the lead is told. Every word is sent again in each round, so each must earn its place."""

from ..events import StopReason
from ..ledger import TaskLedger
from ..transcript import Entry

LEAD = "You are {name}, the lead. You plan, delegate and judge; these workers do the work:\n{roster}"

_HEADINGS = "GIVEN OR VERIFIED FACTS, FACTS TO LOOK UP, FACTS TO DERIVE, EDUCATED GUESSES"
_FACTS = f"brief notes under the headings {_HEADINGS}"
_PLAN = "a few bullets, each a step and its worker, marking those that can run together; only what is needed"

ASK_FACTS = f"Before planning, take stock. Write {_FACTS}. Write nothing else."
ASK_PLAN = f"Now write the plan: {_PLAN}. Write nothing else."
ASK_NEW_FACTS = f"{{trouble}} Rewrite the facts as {_FACTS}. Keep every finding. Write nothing else."
ASK_NEW_PLAN = f"Now write a new plan that takes this into account: {_PLAN}. Write nothing else."
ASK_OPENING = f'Reply with JSON alone: {{"facts": {_FACTS}, "plan": {_PLAN}, "progress": the first progress ledger}}'
ASK_LEDGER = "Reply with the progress ledger alone."
ASK_AGAIN = "That could not be read: {problem}. Reply with the whole progress ledger, as JSON alone."

LEDGER_GUIDE = """\
When asked for a progress ledger, write JSON with these fields, each {"reason": one sentence, "answer": ...}:
is_request_satisfied: true once you can answer in full from what is above, or it proves impossible
is_in_loop: true if steps or replies repeat
is_progress_being_made: true at the start, or if the last step added something
next_speaker: a worker's name
instruction_or_question: what that worker is to do now
Your earlier ledgers are shown cut down to their instructions."""

PARALLEL_GUIDE = """
Then parallel_assignments: [{{"speaker", "instruction"}}] for up to {others} other workers to do at the same time. \
Only steps that need nothing from each other go together; otherwise []."""

_ANSWER = "Now answer the user's request in full, in their language. Keep sources and figures. No talk of the team."
_LIMITS: dict[StopReason, str] = {
    "round_limit": "The rounds are used up.",
    "reset_limit": "The team has stalled for good.",
    "budget": "The budget is used up.",
}


def ask_answer(stop_reason: StopReason) -> str:
    if stop_reason == "finished":
        return _ANSWER
    return f"{_LIMITS[stop_reason]} {_ANSWER} Report what was found, and say plainly what is missing."


def task_ledger_note(ledger: TaskLedger) -> Entry:
    return Entry(kind="note", text=f"Facts:\n{ledger.facts}\n\nPlan:\n{ledger.plan}", essential=True)
