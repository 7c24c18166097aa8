import json
from collections.abc import Sequence

from ..calls import schemas
from ..calls.model_call import Call
from ..context.clues import clues
from ..context.prompt import Prompt
from ..entries import Entry, note
from ..events import Notice, SpeakerSelected
from ..keys import Key
from ..messages import Reply
from ..reply_parsing import Unreadable, match_name, mentions, read_bool, read_object, read_text
from ..result import Ending
from ..spec import Member, Team
from ..turns.briefing import Moment, named, restated, roster, with_reminder
from ..turns.run_context import RunContext
from .base import COORDINATOR, CallRange, Layout, Pattern, Picture, names, turns_in_words
from .group_chat import next_in_order

_BRIEF = """\
You choose who speaks next in a team. You never answer the user yourself. Each member has knowledge of its own:
{roster}

Reply with JSON alone, with these fields:
reason: one sentence.
finished: true when {result} answers the whole request, or nobody can add anything. Otherwise false.
next_speaker: the name of the member whose role fits what is missing, or null when finished.
Your earlier replies are shown cut down to the name."""

type _Asked = dict[int, list[Entry]]
"""The coordinator's questions and choices, by the number of messages before each."""


class Selector(Pattern):
    name, label = "selector", "Group Chat Selector"
    purpose = "A panel: a coordinator picks who is needed."
    needs = "routing"
    summary = "a coordinator picks who speaks next from their roles, until the job is done."
    order = "The coordinator chooses by role, using the first member's model."
    settings = ("max_rounds", "selector_max_history_messages", "result_agent_id")
    picture = Picture(((34, 18), (146, 18), (146, 78), (34, 78)), "h>0 h>1 h>2 h>3", hollow=(90, 48))
    always_cues = True

    async def run(self, run: RunContext) -> Ending:
        asked: _Asked = {}
        for number in range(1, _most_turns(run.team) + 1):
            key = run.key("turn", number)
            speaker = run.redirected(key) or await _next_speaker(run, key, asked)
            if speaker is None:
                return Ending(run.last_reply)
            await run.take_turn(speaker, key, last=number == _most_turns(run.team))
        return Ending(run.last_reply, "round_limit")

    def cue(self, team: Team, member: Member, moment: Moment) -> str:
        step = f"Your step: do your own part of that. {self.reach(team, member, moment)}".strip()
        asked, task = f"{restated(moment.user_entries)}\n{step}", moment.user_entries[0].text
        if not moment.after_others:
            return with_reminder(asked, member, task)
        # Any reply may turn out to be the last, and the user gets only that.
        return with_reminder(asked, member, task, "Then add anything from your teammates that the answer needs.")

    def gives_result(self, team: Team, member: Member, turn: int) -> bool:
        return turn == _most_turns(team) and self.result_member(team) in (None, member)

    def call_range(self, team: Team) -> CallRange:
        # A choice and a turn, then the choice to finish unless that turn was the last allowed.
        return CallRange(min(3, 2 * _most_turns(team)), 2 * _most_turns(team))

    def chosen_by_role(self, team: Team) -> tuple[str, Sequence[Member]]:
        return "The coordinator chooses speakers", team.members if len(team.members) > 1 else ()

    def between_turns(self, team: Team) -> str:
        return COORDINATOR

    def layout(self, team: Team) -> Layout:
        description = f"Group Chat Selector team. A coordinator picks each speaker from: {names(team.members)}."
        return Layout("hub", description, note=f"Up to {turns_in_words(_most_turns(team))}")


def _most_turns(team: Team) -> int:
    return team.max_rounds or 3 * len(team.members)


async def _next_speaker(run: RunContext, key: Key, asked: _Asked) -> Member | None:
    """None to finish. The coordinator's reason is not passed on: a member would take a guess in it for a finding."""
    speaker = await _choose(run, key / "choice", asked)
    if speaker is None:
        return None
    known = len(run.transcript)
    await run.get_ready(key, speaker)
    # Guidance that names a member is likely to be about who should speak, so it is worth another call.
    if any(mentions(entry.text, member.name) for entry in run.transcript[known:] for member in run.team.members):
        return await _choose(run, key / "second-choice", asked) or speaker
    return speaker


async def _choose(run: RunContext, key: Key, asked: _Asked) -> Member | None:
    await run.take_in_messages(key)
    shared, ask = [entry for entry in run.context() if entry.only_for is None], note(_question(run))
    if key not in run.scope.steps:
        prompt = _prompt(run, shared, asked, ask)
        _record_choice(
            run, key, await Call(run.scope, run.budgets, key, run.team.members[0], prompt, "coordinator").reply()
        )
    if speaker := run.team.member(run.scope.recall(key, "choice")["speaker"]):
        choice = json.dumps({"next_speaker": speaker.name}, ensure_ascii=False)
        asked[len(shared)] = [ask, Entry(kind="turn", text=choice, speaker_id=COORDINATOR)]
    return speaker


def _prompt(run: RunContext, shared: Sequence[Entry], asked: _Asked, ask: Entry) -> Prompt:
    """Until messages drop out of view, each request begins with the one before, so that a provider can cache it."""
    choices = tuple(member.name for member in run.team.members)
    first_recent = len(shared) - run.team.selector_max_history_messages
    entries: list[Entry] = []
    for index, entry in enumerate(shared):
        if index >= first_recent or entry is run.transcript[0]:
            entries += [entry, *(asked.get(index + 1, ()) if first_recent <= 0 else ())]
    result = (
        f"the last reply of {member.name}" if (member := run.briefing.result_member(run.team)) else "the last reply"
    )
    return Prompt(
        "select",
        "Coordinator",
        _BRIEF.format(roster=roster(run.team.members, with_tools=True), result=result),
        [*entries, ask],
        reader_id=COORDINATOR,
        only_turn=first_recent >= 0,
        keep=[*run.user_entries, ask],
        schema=schemas.speaker_choice(choices),
        choices=choices,
        spoken=run.spoken,
    )


def _question(run: RunContext) -> str:
    request = restated(run.user_entries)
    found = clues(run.team.members, run.transcript[0].text)
    unheard = named([member for member in run.team.members if member.name not in run.spoken], found)
    if not run.replies:
        first = "Nobody has replied, so it is not finished. In the reason, say only whose role has to go first."
        return f"{request}\nThe members: {unheard}.\n{first}"
    heard = f"Not heard yet: {unheard}." if unheard else "Every member has spoken."
    if (author := run.briefing.result_member(run.team)) and author.name not in run.spoken:
        return f"{heard}\n{request}\nIt is not finished until {author.name} has written the result. Who is needed next?"
    return (
        f"{heard}\n{request}\nIn the reason, say in a sentence what the last reply gives and what it leaves open, and "
        "end it with the word Complete or Incomplete. Complete means that finished is true."
    )


def _record_choice(run: RunContext, key: Key, reply: Reply) -> None:
    try:
        speaker, reason = _read_choice(run, reply)
    except Unreadable as problem:
        speaker = next_in_order(run, run.team.members)
        text = f"The coordinator could not decide: {problem}. {speaker.name} goes next, in member order."
        selected = SpeakerSelected(key=key, member=speaker.name, member_id=speaker.id, reason="", fallback=True)
        run.scope.record(key, "choice", {"speaker": speaker.id}, Notice(key=key, text=text, level="warning"), selected)
        return
    choice = {"speaker": speaker and speaker.id}
    if speaker is None:
        run.scope.record(
            key, "choice", choice, Notice(key=key, text=f"The coordinator sees nothing more to do. {reason}".strip())
        )
    else:
        selected = SpeakerSelected(key=key, member=speaker.name, member_id=speaker.id, reason=reason)
        run.scope.record(key, "choice", choice, selected)


def _read_choice(run: RunContext, reply: Reply) -> tuple[Member | None, str]:
    try:
        choice = read_object(reply, "next_speaker", "finished")
    except Unreadable:
        choice = {"next_speaker": reply.text}
    reason, name = read_text(choice.get("reason")), read_text(choice.get("next_speaker"))
    if read_bool(choice.get("finished")):
        if not run.replies:
            raise Unreadable("it wanted to finish before anyone had spoken")
        return None, reason
    index = match_name(name, [member.name for member in run.team.members])
    if index is None:
        raise Unreadable(f"“{name[:80]}” is no one member's name" if name else "it named nobody")
    return run.team.members[index], reason
