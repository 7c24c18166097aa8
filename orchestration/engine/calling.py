"""Getting one reply from a model: budgets, retries, fallback, overflow and the record of each attempt."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Literal

from .budget import Budget
from .drafts import Silent
from .errors import CallFailed, ModelError
from .events import ModelCalled, Notice
from .messages import Reply, Request, ToolCall
from .ports import CallRecord, Listener, Model
from .prompt import Prompt, size_of
from .reading import storable
from .scope import Scope
from .spec import Member
from .usage import Tokens, Usage

MAX_ATTEMPTS = 5
FIRST_BACKOFF_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 300
# A provider that hangs until its deadline would otherwise hold a turn for five deadlines.
NO_RETRY_AFTER_SECONDS = 900
# Low on purpose: a guess that feeds Max Cost should err towards pausing.
CHARACTERS_PER_TOKEN = 3


def require_text(reply: Reply) -> None:
    if reply.text.strip():
        return
    if reply.cut_short:
        cause = "It used up its token limit before writing anything."
        raise ModelError("invalid", cause, "Raise or clear the token limit on the configuration.")
    raise ModelError("passing", "The reply was empty.", "Retry, or check that the model's context is large enough.")


@dataclass
class Call:
    """It records no step: the caller records what it makes of the reply, and that lands with the call's own record."""

    scope: Scope
    budgets: Sequence[Budget]
    key: str
    member: Member
    """Whose model is used."""
    prompt: Prompt
    acting_as: Literal["member", "lead", "coordinator"] = "member"
    listener: Listener = field(default_factory=Silent)
    check: Callable[[Reply], None] = lambda reply: None
    """Raises `ModelError` for a reply that will not do."""
    still_needed: Callable[[], bool] = lambda: True

    async def reply(self) -> Reply:
        fallbacks = failures = 0
        retry_until = time.monotonic() + NO_RETRY_AFTER_SECONDS
        for attempt in count(1):
            model = await self._next_model(fallbacks)
            request = self.prompt.request(self.scope.stretch.room.get(model.name))
            try:
                return await self._attempt(model, request, attempt)
            except ModelError as fault:
                self.listener.restart()
                failures += fault.kind == "passing"
                if not self.still_needed():
                    raise CallFailed(self.prompt.caller, model.name, fault) from fault
                if fault.kind == "overflow" and self._make_room(model, request):
                    continue
                may_pass = fault.kind == "passing" and time.monotonic() < retry_until
                if may_pass and await self._wait_out(model, fault, failures):
                    continue
                if model.fallback is None or fault.kind == "refused":
                    raise CallFailed(self.prompt.caller, model.name, fault) from fault
                self._tell(f"“{model.name}” failed. {fault.cause} Using its fallback, “{model.fallback.name}”.")
                fallbacks, failures = fallbacks + 1, 0
        raise AssertionError

    async def _next_model(self, fallbacks: int) -> Model:
        for budget in self.budgets:
            budget.check()
        for budget in self.budgets:
            budget.count_call()
        # Whatever led to this call is safe before more is spent on top of it.
        await self.scope.stretch.journal.flush()
        model = await self.scope.stretch.resources.model(self.member)
        for _ in range(fallbacks):
            model = model.fallback or model
        return model

    async def _attempt(self, model: Model, request: Request, attempt: int) -> Reply:
        meter = _Meter(self.listener)
        reply = None
        try:
            reply = _storable(await model.complete(request, meter))
            self.check(reply)
        except ModelError as fault:
            # A request that was turned away before any output is not billed.
            tokens = reply.tokens if reply else fault.tokens or (None if meter.characters else Tokens())
            self._log(model, request, attempt, meter, reply, tokens, fault.cause)
            raise
        except asyncio.CancelledError:
            if self.scope.stretch.stopping:
                self._log(model, request, attempt, meter, None, None, "Stopped.")
            raise
        self._log(model, request, attempt, meter, reply, reply.tokens, "")
        return reply

    def _make_room(self, model: Model, refused: Request) -> bool:
        room = size_of(refused) // 2
        if size_of(self.prompt.request(room)) >= size_of(refused):
            return False
        self.scope.stretch.room[model.name] = room
        self._tell(f"The conversation outgrew the context of “{model.name}”, so its oldest turns are left out.")
        return True

    async def _wait_out(self, model: Model, fault: ModelError, failures: int) -> bool:
        backoff = FIRST_BACKOFF_SECONDS * 2 ** (failures - 1) * random.uniform(0.8, 1.2)
        seconds = max(fault.retry_after or 0, backoff)
        if failures >= MAX_ATTEMPTS or seconds > LONGEST_WAIT_SECONDS:
            return False
        self._tell(
            f"{self.prompt.caller}, on “{model.name}”: {fault.cause} "
            f"Trying again in {max(1, round(seconds))} s (attempt {failures + 1} of {MAX_ATTEMPTS})."
        )
        await self.scope.stretch.sleep(seconds)
        return True

    def _tell(self, text: str) -> None:
        self.scope.note(Notice(key=self.key, text=text, level="warning"))

    def _log(
        self,
        model: Model,
        request: Request,
        attempt: int,
        meter: "_Meter",
        reply: Reply | None,
        tokens: Tokens | None,
        error: str,
    ) -> None:
        usage = metered(model, tokens, request, meter.characters)
        for budget in self.budgets:
            budget.add_cost(usage)
        caller, purpose = self.prompt.caller, self.prompt.purpose
        self.scope.note(
            ModelCalled(key=self.key, member=caller, acting_as=self.acting_as, purpose=purpose, usage=usage)
        )
        self.scope.stretch.journal.log_call(
            CallRecord(
                key=self.key,
                caller=caller,
                acting_as=self.acting_as,
                purpose=purpose,
                configuration=model.name,
                model_name=model.model_name,
                attempt=attempt,
                request=request,
                reply=reply,
                error=error,
                usage=usage,
                started_at=meter.started_at,
                first_token_after=meter.first_token_after,
                duration=time.time() - meter.started_at,
            )
        )


def metered(model: Model, tokens: Tokens | None, request: Request, reply_characters: int) -> Usage:
    """One call's usage, from the tokens that the provider reported, if it did."""
    if tokens is None:
        guess = Tokens(input=size_of(request) // CHARACTERS_PER_TOKEN, output=reply_characters // CHARACTERS_PER_TOKEN)
        estimate = model.cost(guess)
        return Usage(model_calls=1, unmetered_calls=1, unpriced_calls=int(estimate != 0), estimated_cost=estimate or 0)
    cost = model.cost(tokens)
    return Usage(
        model_calls=1,
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cached_tokens=tokens.cached,
        cost=cost or 0,
        unpriced_calls=int(cost is None),
    )


def _storable(reply: Reply) -> Reply:
    calls = tuple(ToolCall(**{name: storable(text) for name, text in call}) for call in reply.tool_calls)
    cleaned = {"text": storable(reply.text), "reasoning": storable(reply.reasoning), "tool_calls": calls}
    return reply.model_copy(update=cleaned)


class _Meter:
    """Passes a stream on, noting when it began and how much came."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self.started_at = time.time()
        self.first_token_after: float | None = None
        self.characters = 0

    def text(self, piece: str) -> None:
        self._count(piece)
        self._listener.text(piece)

    def reasoning(self, piece: str) -> None:
        self._count(piece)
        self._listener.reasoning(piece)

    def restart(self) -> None:
        self._listener.restart()

    def _count(self, piece: str) -> None:
        if self.first_token_after is None:
            self.first_token_after = time.time() - self.started_at
        self.characters += len(piece)
