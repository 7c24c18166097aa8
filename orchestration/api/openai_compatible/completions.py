"""A run as a chat completion, whole or in chunks."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from django.http import JsonResponse

from orchestration.conversations import callers
from orchestration.conversations.reports import Report, as_progress
from orchestration.editing.errors import Conflict
from orchestration.models import Event, Run, User
from orchestration.runtime.database import in_database
from orchestration.runtime.live.subscribe import follow_run

from ..gateway import Refusal
from ..streams import KEEP_ALIVE, data_frame
from .live import LiveResult


@dataclass
class Completion:
    user: User
    run: Run
    model: str
    address: str
    wants_json: bool

    async def whole(self) -> JsonResponse:
        async with aclosing(follow_run(self.run, deltas=False)) as batches:
            async for _ in batches:
                pass
        report = await self._report()
        message = {"role": "assistant", "content": self._content(report), "refusal": None}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _finish_reason(report)}
        fields = {"choices": [choice], "usage": _usage(report), "teamsite": report.facts()}
        return JsonResponse(self._envelope("chat.completion", **fields))

    async def chunks(self, *, with_usage: bool, early_text: bool) -> AsyncIterator[str]:
        """A model may break off and begin again, so without `early_text` no content is sent until it is the result."""
        yield self._chunk({"role": "assistant", "content": ""})
        live = LiveResult(self.run, wanted=early_text)
        async with aclosing(follow_run(self.run, deltas=early_text)) as batches:
            async for batch in batches:
                lines = [as_progress(item.value) for item in batch if isinstance(item, Event) and not live.sent]
                # Chat front ends show this field as the model's thinking, apart from its reply.
                progress = {"reasoning_content": "".join(f"{line}\n\n" for line in lines if line)}
                deltas = (progress, {"content": "".join(map(live.on_item, batch))})
                yield "".join(self._chunk(delta) for delta in deltas if any(delta.values())) or KEEP_ALIVE
        try:
            yield self._ending(await self._report(), live, with_usage) + "data: [DONE]\n\n"
        except Refusal as refusal:
            yield data_frame(refusal.body)

    def _ending(self, report: Report, live: LiveResult, with_usage: bool) -> str:
        if (rest := live.rest_of(self._content(report))) is None:
            why = "The model began its reply again, so the text so far is not the result."
            raise _no_result("reply_restarted", f"{why} See the run at {report.url}", report)
        frames = [self._chunk({"content": rest})] if rest else []
        frames.append(self._chunk({}, _finish_reason(report), teamsite=report.facts()))
        if with_usage:
            frames.append(data_frame(self._envelope("chat.completion.chunk", choices=[], usage=_usage(report))))
        return "".join(frames)

    async def _report(self) -> Report:
        try:
            report = await in_database(callers.report, self.user, self.run, self.address)
        except Conflict as deleted:
            raise Refusal(410, "run_deleted", str(deleted)) from None
        if not report.completed:
            raise _no_result(f"run_{report.run.status}", report.text, report)
        return report

    def _content(self, report: Report) -> str:
        """A chat front end shows nothing else, so the shortfalls go in it, unless they would spoil the JSON."""
        return report.run.output if self.wants_json else report.text

    def _chunk(self, delta: dict[str, str], finish_reason: str | None = None, **fields: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return data_frame(self._envelope("chat.completion.chunk", choices=[choice], **fields))

    def _envelope(self, kind: str, **fields: Any) -> dict[str, Any]:
        created = int(self.run.created_at.timestamp())
        return {"id": f"chatcmpl-{self.run.pk}", "object": kind, "created": created, "model": self.model, **fields}


def _no_result(code: str, message: str, report: Report) -> Refusal:
    # Clients repeat a request after a 5xx by themselves, which would pay for the whole run again.
    refusal = Refusal(424, code, message)
    refusal.body["error"]["teamsite"] = report.facts()
    return refusal


def _finish_reason(report: Report) -> str:
    return "length" if report.run.shortfall_kinds & {"cut_off", "limit"} else "stop"


def _usage(report: Report) -> dict[str, Any] | None:
    usage = report.run.usage
    if not usage.tokens_known:
        return None
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }
