"""Members' turns and their tool calls."""

import re
from typing import Any

from orchestration.engine import events
from orchestration.engine.usage import Usage

from .cast import Speaker
from .outline import Block
from .run_view import RunView

_SAVED_FILE = re.compile(r"\[(.*)\]\((/files/\d+/)\)$")


class Turns:
    def __init__(self, run: RunView) -> None:
        self.run, self.outline = run, run.outline
        self.working: dict[str, Block] = {}
        self.speakers: dict[str, Speaker] = {}
        self.failed: dict[str, str] = {}
        """Members' ids, and their errors."""
        self.failures: dict[str, Block] = {}
        self._last: Block | None = None

    def start(self, event: events.TurnStarted, whole: bool) -> None:
        parent = self.run.place(event)
        if event.group:
            name = f"group:{event.node}:{event.group}"
            parent = self.run.get(name) or self.run.put(name, "blocks/group", parent)
        turn = self._turn(event.key, event, parent)
        turn.context.setdefault("usage", Usage() if whole else None)
        self.working[event.key] = self.outline.update(
            turn, state="working", to=event.to, final=event.final, text="", reasoning="", is_result=False
        )
        self.speakers[event.member] = turn.context["speaker"]
        self.failed.pop(event.member_id, None)

    def complete(self, event: events.TurnCompleted, seq: int) -> None:
        state = "stopped" if event.partial else "done"
        details = {"text": event.text, "reasoning": event.reasoning, "edited": event.edited}
        self._last = self._end(event, state=state, seq=seq, **details)

    def fail(self, event: events.TurnFailed, seq: int) -> None:
        self.failures[event.key] = self._end(event, state="failed", error=event.error, failure=event, seq=seq)
        self.failed[event.member_id] = event.error

    def interrupt(self) -> None:
        for turn in self.working.values():
            self.outline.update(turn, state="stopped")
        self.working.clear()

    def charge(self, event: events.ModelCalled) -> None:
        turn = self.run.turn_around(event)
        if turn and turn.context.get("usage") is not None:
            self.outline.update(turn, usage=turn.context["usage"] + event.usage)

    def use_tool(self, event: events.ToolRequested | events.ToolCompleted) -> None:
        turn = self._turn(event.turn, event)
        details: dict[str, Any] = {"tool": event.tool, "arguments": event.arguments}
        if isinstance(event, events.ToolRequested):
            details |= {"preface": event.preface, "outcome": ""}
        else:
            details |= {"result": event.result, "outcome": event.outcome}
            self._offer_file(event)
        self.run.put(f"tool:{event.key}", "blocks/tool", turn, **details)

    def conclude(self, event: events.Output, seq: int) -> None:
        """A result that is simply the last reply is shown once, under its author's name."""
        if earlier := self.run.result.context.get("source"):
            self.outline.update(earlier, is_result=False)
        source = self._last if self._last and self._last.context["text"] == event.text else None
        self.outline.update(self.run.result, event=event, seq=seq, source=source)
        self.outline.update(self.run.work, speakers=list(self.speakers.values()))
        if source:
            self.outline.update(source, is_result=True)

    def _offer_file(self, event: events.ToolCompleted) -> None:
        """Beside the result, where folding the work away does not hide it."""
        if event.tool == "write_file" and event.outcome == "ok" and (link := _SAVED_FILE.search(event.result)):
            name = re.sub(r"\\(.)", r"\1", link[1])
            self.run.put(f"file:{event.key}", "blocks/file", self.run.files, name=name, url=link[2])

    def _end(self, event: events.MemberEvent, **details: Any) -> Block:
        self.working.pop(event.key, None)
        return self.outline.update(self._turn(event.key, event), **details)

    def _turn(self, key: str, event: events.MemberEvent, parent: Block | None = None) -> Block:
        speaker = self.run.cast.speaker(event.member, event.member_id)
        return self.run.get(f"turn:{key}") or self.run.put(
            f"turn:{key}",
            "blocks/turn",
            parent or self.run.place(event),
            key=key,
            speaker=speaker,
            member_id=event.member_id,
            state="done",
            text="",
            reasoning="",
        )
