"""The manager that asks the lead's model."""

from collections.abc import Sequence
from typing import Literal

from .. import schemas
from ..briefing import roster, system_message
from ..calling import Call, require_text
from ..drafts import Draft
from ..errors import CallFailed
from ..events import Notice
from ..ledger import ProgressLedger, TaskLedger
from ..messages import Purpose, ReplySchema
from ..prompt import Prompt
from ..reading import Unreadable
from ..transcript import Entry, note, said_by
from . import prompts
from .manager import Situation
from .replies import OpeningDraft, SatisfactionWatch, read_ledger, read_opening

_LEDGER_BACKOFF_SECONDS = 0.25
_MOST_QUOTED_BACK = 2000


class StandardManager:
    async def plan(self, situation: Situation) -> TaskLedger:
        if situation.run.team.planning == "quick" and (opening := await _open(situation)):
            return opening
        entries = [*situation.background, *situation.work]
        return await _write_task_ledger(situation, entries, prompts.ASK_FACTS, prompts.ASK_PLAN)

    async def replan(self, situation: Situation, trouble: str) -> TaskLedger:
        ask_facts = prompts.ASK_NEW_FACTS.format(trouble=trouble)
        return await _write_task_ledger(situation, _story(situation), ask_facts, prompts.ASK_NEW_PLAN)

    async def assess(self, situation: Situation) -> ProgressLedger | None:
        scope = situation.run.scope
        entries = [*_story(situation), note(prompts.ASK_LEDGER)]
        schema = schemas.progress_ledger(_names(situation), parallel=bool(_others_at_once(situation)))
        for attempt in range(1, situation.run.team.progress_ledger_retry_count + 1):
            key = f"{situation.key}/attempt/{attempt}"
            if key not in scope.steps:
                if attempt > 1:
                    await scope.stretch.sleep(_LEDGER_BACKOFF_SECONDS * (attempt - 1))
                ledger, satisfied = await _try_ledger(situation, key, _call(situation, key, "ledger", entries, schema))
                if ledger or satisfied:
                    return ledger
            failure = scope.steps[key]
            entries += [
                said_by(situation.lead, failure["text"] or "(nothing)"),
                note(prompts.ASK_AGAIN.format(problem=failure["problem"])),
            ]
        return None

    async def answer(self, situation: Situation) -> str:
        entries = [*_story(situation), note(prompts.ask_answer(situation.stop_reason))]
        call = _call(situation, f"{situation.key}/reply/1", "answer", entries)
        call.listener, call.check = situation.draft, require_text
        reply = await call.reply()
        if reply.cut_short:
            situation.run.scope.tell(f"{situation.key}/cut", "The final answer was cut off at the model's token limit.")
        return reply.text


async def _open(situation: Situation) -> TaskLedger | None:
    scope, key = situation.run.scope, f"{situation.key}/opening"
    if key in scope.steps:
        return None
    ask = note(prompts.ASK_OPENING)
    schema = schemas.opening(_names(situation), parallel=bool(_others_at_once(situation)))
    call = _call(situation, key, "opening", [*situation.background, *situation.work, ask], schema)
    call.listener = OpeningDraft(scope.stretch.journal, situation.key)
    try:
        return read_opening(await call.reply())
    except Unreadable as problem:
        call.listener.restart()
        scope.tell(key, f"The quick plan could not be used: {problem}. Planning the thorough way.", warning=False)
        return None


async def _write_task_ledger(
    situation: Situation, entries: Sequence[Entry], ask_facts: str, ask_plan: str
) -> TaskLedger:
    scope, facts_key = situation.run.scope, f"{situation.key}/facts"

    async def write(part: Literal["facts", "plan"], entries: Sequence[Entry]) -> str:
        call = _call(situation, f"{situation.key}/{part}", part, entries)
        call.listener, call.check = Draft(scope.stretch.journal, situation.key, part), require_text
        return (await call.reply()).text.strip()

    entries = [*entries, note(ask_facts)]
    if facts_key not in scope.steps:
        scope.record(facts_key, await write("facts", entries))
    facts = scope.steps[facts_key]
    return TaskLedger(facts=facts, plan=await write("plan", [*entries, said_by(situation.lead, facts), note(ask_plan)]))


async def _try_ledger(situation: Situation, key: str, call: Call) -> tuple[ProgressLedger | None, bool]:
    """The ledger, and whether it said early that the request is satisfied. With neither, the failure is recorded."""
    call.listener = watch = SatisfactionWatch(situation.satisfied)
    call.still_needed = lambda: not watch.satisfied
    try:
        reply = await call.reply()
        return read_ledger(reply), watch.satisfied
    except CallFailed:
        if not watch.satisfied:
            raise
    except Unreadable as problem:
        if not watch.satisfied:
            notice = Notice(key=key, text=f"The progress ledger could not be read: {problem}.", level="warning")
            situation.run.scope.record(key, {"text": reply.text[:_MOST_QUOTED_BACK], "problem": str(problem)}, notice)
    return None, watch.satisfied


def _story(situation: Situation) -> list[Entry]:
    """The lead's view. Each request begins with the one before, so that a provider can cache it."""
    lead_id = situation.lead.id
    entries = [*situation.background, prompts.task_ledger_note(situation.task_ledger)]
    for entry in situation.work:
        if entry.speaker_id == lead_id and entries[-1].speaker_id != lead_id:
            entries.append(note(prompts.ASK_LEDGER))
        entries.append(entry)
    return entries


def _call(
    situation: Situation, key: str, purpose: Purpose, entries: Sequence[Entry], schema: ReplySchema | None = None
) -> Call:
    run, lead = situation.run, situation.lead
    # The final answer has no use for the guide, but keeping it lets that request begin as the ledgers' did.
    guide = "" if purpose in ("facts", "plan") else _guide(situation)
    prompt = Prompt(
        purpose,
        lead.name,
        system_message(lead, prompts.LEAD.format(name=lead.name, roster=roster(situation.workers)), guide),
        list(entries),
        reader_id=lead.id,
        keep=[*run.user_entries, entries[-1]],
        schema=schema,
        choices=_names(situation),
        spoken=run.spoken,
    )
    return Call(run.scope, run.budgets, key, lead, prompt, "lead")


def _guide(situation: Situation) -> str:
    others = _others_at_once(situation)
    return prompts.LEDGER_GUIDE + (prompts.PARALLEL_GUIDE.format(others=others) if others else "")


def _others_at_once(situation: Situation) -> int:
    return min(situation.run.team.max_parallel_workers, len(situation.workers)) - 1


def _names(situation: Situation) -> tuple[str, ...]:
    return tuple(worker.name for worker in situation.workers)
