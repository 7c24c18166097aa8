"""What a call can give way on when a provider objects to a part of it."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from orchestration.engine.messages import ToolSpec

from .endpoint import Endpoint
from .faults import NO_TOOLS, Rejection
from .wire.messages_settings import MODEST_MAX_TOKENS, max_tokens
from .wire.tools import is_from_a_server, term

type Terms = dict[str, int]
"""Each part that was given way on, with its new limit if it has one."""

REMEMBERED_SECONDS = 600
# An unreadable image, low credit, or a tool round begun by another model says nothing about the next call.
_FOR_ONE_CALL = {"images", "image_size", "output", "extras", "signatures", "reasoning", "searched"}
# llama.cpp answers 500 to what it does not support, and OpenRouter 404.
_COMPLAINTS = (400, 404, 413, 415, 422, 500, 501)
_NO_SUCH_PATH = (403, 404, 405, 501)
_LEAST_USEFUL_OUTPUT = 256

_PARTS = {
    "stream_options": r"stream_options|include_usage",
    "signatures": r"thought.signature",
    "reasoning": r"reasoning_content.{0,80}(passed back|missing)|missing.{0,10}reasoning_content",
    "extras": r"encrypted.content.{0,99}could not|invalid.encrypted|(invalid|corrupted).{0,10}signature|following item"
    r"|reasoning\w*\W{1,5}(is )?(unsupported|not permitted)|(extra_forbidden|unknown field).{0,99}reasoning"
    r"|thinking.{0,80}cannot be modified|expected .thinking",
    "include": r"encrypted.content|\binclude\b(?! (?!is |param))",
    "phase": r"[.'\"]phase\b",
    "descriptions": r"description\W.{0,60}(too long|maximum|at most|exceed)",
    "schema": r"response.format|schema|text\.format|structured.output|grammar|output.(config.)?format|output_config: ",
    "caching": r"cache.control|prompt.cache",
    "thinking": r"(adaptive thinking|thinking\.type).{0,40}not supported|thinking(\.\w+)*: "
    r"|thinking (is|may not be) enabled",
    "effort": r"effort|output_config: ",
}
_NOTICES = {
    "schema": "refused the reply schema, so it is asked without one. Its replies may be harder to read.",
    "effort": "refused the reasoning effort, so it is asked without one.",
}
_A_CAP = r"too (many|much|long)|at most|\bmax|limit|exceed|up to|more than"
_A_NUMBER = r"(?<![\w.\[-])\d{1,9}(?![\w\]]|\.\w)"

_ABOUT_IMAGES = r"image|\bpdf\b|\bdocument\b|vision|multi.?modal|content.{0,30}string"
_NO_IMAGES = r"(not |n't |un|only )support|no endpoints|not an? multi|unknown variant|content.{0,30}string"
_A_SIZE = r"bytes|\b[mk]i?b\b|\d[mk]i?b|size|pixel|dimension|too (large|big)"
_ALL_TOGETHER = r"(request|payload|body|entity) (size|too|is too|exceeds)|total|combined|many-image"

_ABOUT_TOOLS = r"tool|function|schema|grammar"
_ABOUT_EARLIER_CALLS = (
    r"(messages|input|contents)[.\[]\d|tool_(use|call|result)|call id|function.(call|response) (turn|part)"
)
_TOOL_COUNT = (
    r"tools\W{1,9}(array too long|max|list should have at most)|(too many|maximum( number of)?) (tools|functions)"
    r"|\d (tools|function)"
)
_TOOL_INDEX = (
    r"(?:tools|functions|function_?declarations)(?:[\[./]|\\*[\"'], ?)(\d{1,4})"
    r"(?:\]\.function_?declarations\[(\d{1,4}))?"
)


class Concession(NamedTuple):
    terms: Terms
    notice: str = ""
    """For the user, after the configuration's name."""


@dataclass(frozen=True)
class Lesson:
    limit: int
    until: float
    confirmed: bool
    """A single refusal may be a stray one, so it takes a second to hold for other calls."""


def in_force(lessons: Mapping[str, Lesson]) -> Terms:
    return {part: each.limit for part, each in lessons.items() if each.confirmed and each.until > time.monotonic()}


def learn(lessons: dict[str, Lesson], terms: Terms) -> None:
    """From the concessions after which a call was answered."""
    now = time.monotonic()
    for part in terms.keys() - _FOR_ONE_CALL:
        again = part in lessons and lessons[part].until > now
        lessons[part] = Lesson(terms[part], now + REMEMBERED_SECONDS, confirmed=again or bool(terms.get("searched")))


def without_tools(tools: Sequence[ToolSpec], cause: str) -> Concession:
    notice = f"refused the tool {', '.join(tool.name for tool in tools)}, so it is asked without it. {cause}"
    return Concession({term("without", tool): 1 for tool in tools}, notice)


class Objection:
    """A rejection, read beside what was sent."""

    def __init__(
        self, rejection: Rejection, endpoint: Endpoint, tools: Sequence[ToolSpec], images: Mapping[str, str]
    ) -> None:
        """Takes the tools that were sent, as they were before fitting, and the images."""
        self._rejection, self._tools, self._sizes = rejection, tools, [len(url) for url in images.values()]
        self._output = max_tokens(endpoint) if endpoint.wire_format == "messages" else endpoint.max_output_tokens
        self._fault = rejection.explain(endpoint)
        self._extra_fields = endpoint.extra_body if endpoint.wire_format == "messages" else {}
        self._lacks_messages = endpoint.may_be_chat_only and rejection.status in _NO_SUCH_PATH
        # An error inside a stream has no status.
        complains = rejection.status in _COMPLAINTS if rejection.status else rejection.mentions(r"invalid_request")
        self.is_complaint = complains and self._fault.kind in ("invalid", "setup", "passing")
        self.cause = self._fault.cause

    def concessions(self) -> Iterator[Concession]:
        """The likeliest first. Some may change nothing."""
        if self._lacks_messages:
            yield Concession({"messages": 1}, "refused Anthropic Messages, so it is asked with Chat Completions.")
        yield from self._on_output()
        if self.is_complaint:
            for part in filter(lambda part: self._rejection.mentions(_PARTS[part]), _PARTS):
                yield Concession({part: 1}, _NOTICES.get(part, ""))
            # Anthropic's compatibility layer ignored the fields that it did not know.
            for name in self._extra_fields:
                if self._says(rf"^{re.escape(name)}: Extra inputs"):
                    yield Concession({f"field {name}": 1}, f"refused the field “{name}”, so it is asked without it.")
            if self._output and self._rejection.mentions("max_tokens"):
                named = self._cap_below(self._output) or 0
                yield Concession({"usual_output": named if named >= _LEAST_USEFUL_OUTPUT else MODEST_MAX_TOKENS})
            yield from self._on_named_tools()
        if self._tools and all(tool.spare for tool in self._tools) and self._rejection.mentions(NO_TOOLS):
            yield Concession(without_tools(self._tools, self.cause).terms)
        if self._sizes:
            yield from self._on_images()
        if self.may_be_about_a_tool:
            yield Concession({term("simple", tool): 1 for tool in self._tools})

    @property
    def may_be_about_a_tool(self) -> bool:
        if not (self.is_complaint and self._tools) or self._says(_ABOUT_EARLIER_CALLS):
            return False
        if self._fault.kind == "invalid":
            return self._says(_ABOUT_TOOLS) or any(map(is_from_a_server, self._tools))
        return self._says(r"schema|grammar") or (self._fault.kind == "passing" and self._says(_ABOUT_TOOLS))

    def _says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._rejection.message[:2000], re.IGNORECASE))

    def _cap_below(self, count: int) -> int | None:
        numbers = map(int, re.findall(_A_NUMBER, self._rejection.message[:2000]) if self._says(_A_CAP) else ())
        return max((number for number in numbers if number < count), default=None)

    def _on_output(self) -> Iterator[Concession]:
        # OpenRouter wants credit for the longest reply that is allowed. A tenth is spared for the input's cost.
        if afforded := self._rejection.find(r"can only afford (\d{1,9})"):
            most, why = int(int(afforded[1]) * 0.9), "has little credit left"
        elif self._output and self._fault.context_tokens:
            most, why = self._fault.context_tokens // 2, "has no room for that many output tokens"
        else:
            return
        if _LEAST_USEFUL_OUTPUT <= most < (self._output or most + 1):
            yield Concession({"output": most}, f"{why}, so it is asked for a shorter reply.")

    def _on_named_tools(self) -> Iterator[Concession]:
        tools = self._tools
        if not self._rejection.mentions(_ABOUT_TOOLS) or self._says(_ABOUT_EARLIER_CALLS):
            return
        # Gemini gives two positions, one of which is always 0.
        positions = {int(a) + int(b or 0) for a, b in re.findall(_TOOL_INDEX, self._rejection.text, re.IGNORECASE)}
        named = [tool for position, tool in enumerate(tools) if position in positions] or [
            tool for tool in tools if self._says(rf"(?:['\"`]|function |tool ){re.escape(tool.name)}(?![\w-])")
        ]
        if named:
            yield Concession({term("simple", tool): 1 for tool in named})
            yield without_tools(named, self.cause)
        elif self._says(_TOOL_COUNT) and (most := self._cap_below(len(tools))):
            yield Concession({"tool_count": most}, f"refused that many tools, so it is offered only {most}.")

    def _on_images(self) -> Iterator[Concession]:
        too_many_bytes = self._fault.kind == "overflow" and not self._rejection.mentions(r"token|context")
        if not (too_many_bytes or (self.is_complaint and self._rejection.mentions(_ABOUT_IMAGES))):
            return
        part, most = "images", len(self._sizes) // 2
        if self._says(_A_SIZE):
            if self._says("image") and not self._says(_ALL_TOGETHER):
                notice = "refused an image as too large, so it is asked without the largest."
                yield Concession({"image_size": max(self._sizes) - 1}, notice)
        elif (cap := self._cap_below(len(self._sizes))) is not None:
            part, most = "image_count", cap
        elif self._says(_NO_IMAGES) and not self._says(r"multiple|more than|(one|single) image"):
            most = 0
        asked = f"with only the newest {most}" if most else "without images"
        yield Concession({part: most}, f"refused an image, so it is asked {asked}.")
