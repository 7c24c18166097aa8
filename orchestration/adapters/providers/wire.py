"""What the two wire formats have in common."""

import hashlib
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from orchestration.engine.errors import ModelError
from orchestration.engine.messages import Extras, Reply, ReplySchema, Request, ToolCall, ToolSpec
from orchestration.engine.ports import Listener
from orchestration.engine.usage import Tokens

from .endpoint import Endpoint
from .faults import broken_off, quoted
from .reasoning import Splitter

Json = dict[str, Any]

# The first that matches counts: Gemini calls a malformed call "function_call_filter: MALFORMED_FUNCTION_CALL".
_FINISH_REASONS = {
    "malformed_call": r"malformed.(function|tool)|function.call.filter|unexpected.tool.call|too.many.tool.calls",
    "content_filter": r"filter|safety|recitation|prohibited|block|spii|sensitive|guardrail|moderat|toxic|model.armor",
    "refusal": r"refusal",
    "length": r"length|max.*tokens|token.limit|context.window",
    "error": r"error|malformed|abort|insufficient.system.resource",
}


class HeardEnough(Exception):
    """Ends a stream early. The reader has its reply."""


class Reader(ABC):
    """Builds one reply from a stream's events."""

    def __init__(self, endpoint: Endpoint, listener: Listener) -> None:
        self.endpoint = endpoint
        self.splitter = Splitter(listener)
        self.finish_reason = ""
        self.refusal = ""
        self.fingerprint: object = None
        self.tokens: Tokens | None = None

    @abstractmethod
    def hear(self, event: Json) -> None: ...

    @abstractmethod
    def tool_calls(self) -> Iterable[ToolCall]: ...

    @abstractmethod
    def extras(self) -> Json:
        """What the provider wants back with the tool calls."""

    def reply(self) -> Reply:
        self._require_an_ordinary_end()
        text, reasoning = self.splitter.finish()
        calls = tuple(_well_formed(self.tool_calls()))
        return Reply(
            text=text,
            reasoning=reasoning,
            tool_calls=calls,
            extras=Extras(origin=self.endpoint.origin, data=self.extras()) if calls else None,
            tokens=self.tokens,
            cut_short=self.finish_reason == "length",
        )

    def _require_an_ordinary_end(self) -> None:
        remedy = "Reword the message or the agent, and send it again."
        if self.finish_reason == "content_filter":
            raise ModelError("refused", "The provider's content filter blocked the reply.", remedy, tokens=self.tokens)
        if self.refusal or self.finish_reason == "refusal":
            cause = f"The model declined to answer. {quoted(self.refusal, self.endpoint)}".strip()
            raise ModelError("refused", cause, remedy, tokens=self.tokens)
        if self.finish_reason == "malformed_call":
            cause = "The model wrote a tool call that the provider could not read."
            raise ModelError("passing", cause, "Retry, or choose another model.", tokens=self.tokens)
        if self.finish_reason in ("", "error"):
            fault = broken_off()
            fault.tokens = self.tokens
            raise fault


@dataclass(frozen=True)
class WireFormat:
    path: str
    encode: Callable[[Endpoint, Request, Mapping[str, str]], Json]
    """Also given the data URL of each image, by its path."""
    reader: Callable[[Endpoint, Listener], Reader]


def plain_finish_reason(*spellings: object) -> str:
    """One of `_FINISH_REASONS`, or "stop". A gateway gives two spellings: its own and the provider's."""
    said = " ".join(str(spelling).lower() for spelling in spellings if spelling)
    return next((reason for reason, pattern in _FINISH_REASONS.items() if re.search(pattern, said)), "stop")


def given(**fields: Any) -> Json:
    """Only the fields that are set: providers refuse nulls."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def function(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def strict(schema: ReplySchema) -> Json:
    return {"name": schema.name, "strict": True, "schema": schema.schema}


def tokens_from(usage: Json, read: str, written: str) -> Tokens | None:
    if not usage.get(read) and not usage.get(written):
        return None
    details = usage.get(f"{read}_details") or {}
    input_tokens = usage.get(read) or 0
    return Tokens(
        input=input_tokens,
        # Gemini bills its thinking but counts it only in the total.
        output=max(usage.get(written) or 0, (usage.get("total_tokens") or 0) - input_tokens),
        cached=details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0,
        cache_written=details.get("cache_write_tokens") or 0,
    )


def portable_id(seed: str) -> str:
    """Nine letters or digits, the only form that Mistral accepts."""
    return hashlib.sha256(seed.encode()).hexdigest()[:9]


def _well_formed(calls: Iterable[ToolCall]) -> Iterator[ToolCall]:
    taken = {""}
    for call in calls:
        call_id = portable_id(secrets.token_hex()) if call.id in taken else call.id
        taken.add(call_id)
        yield ToolCall(id=call_id, name=call.name, arguments=call.arguments.strip() or "{}")
