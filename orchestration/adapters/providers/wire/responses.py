"""The Responses wire format, used without state on the provider's side."""

from collections.abc import Iterator, Mapping

from orchestration.engine.messages import Message, Request, ToolCall
from orchestration.engine.ports import Listener

from ..endpoint import Endpoint
from ..faults import Rejection
from .common import Json, Reader, WireFormat, function, given, plain_finish_reason, strict, tokens_from


def encode(endpoint: Endpoint, request: Request, images: Mapping[str, str]) -> Json:
    return given(
        model=endpoint.model,
        instructions=request.system,
        input=[item for message in request.messages for item in _items(message, images)],
        stream=True,
        store=False,
        # Nothing is stored, so the reasoning behind a tool call has to travel with the conversation.
        include=["reasoning.encrypted_content"] if request.tools else None,
        # Strict is the default here, and it refuses tools with optional arguments.
        tools=[{"type": "function", "strict": False, **function(tool)} for tool in request.tools],
        text=request.schema and {"format": {"type": "json_schema", **strict(request.schema)}},
        temperature=endpoint.temperature,
        top_p=endpoint.top_p,
        reasoning=given(effort=endpoint.reasoning_effort),
        max_output_tokens=endpoint.max_output_tokens,
    )


def _items(message: Message, images: Mapping[str, str]) -> Iterator[Json]:
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.tool_call_id, "output": message.text}
        return
    if message.extras:
        yield from message.extras.data.get("reasoning", ())
    if message.images:
        pictures = [{"type": "input_image", "image_url": images[i.path], "detail": "auto"} for i in message.images]
        yield {"role": message.role, "content": [{"type": "input_text", "text": message.text}, *pictures]}
    elif message.text or not message.tool_calls:
        yield {"role": message.role, "content": message.text}
    for call in message.tool_calls:
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


class ResponsesReader(Reader):
    def __init__(self, endpoint: Endpoint, listener: Listener) -> None:
        super().__init__(endpoint, listener)
        self._output: list[Json] = []
        self._text_streamed = False

    def on_event(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_text.delta":
                self._text_streamed = True
                self.splitter.content(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self.splitter.reasoning(event["delta"])
            case "response.reasoning_summary_part.added":
                self.splitter.reasoning("\n\n")
            case "response.refusal.delta":
                self.refusal += self.counted(event["delta"])
            case "response.output_item.done":
                self._output.append(self.counted(event["item"]))
            case "response.completed" | "response.incomplete" | "response.failed":
                self._read_end(event["response"])
            case "error":
                raise Rejection(event)
            case None if "output" in event:
                self._read_end(event)

    def _read_end(self, response: Json) -> None:
        if response.get("error") or response.get("status") == "failed":
            raise Rejection(response.get("error"))
        self._output = response.get("output") or self._output
        self.tokens = tokens_from(response.get("usage"), "input_tokens", "output_tokens")
        reason = (response.get("incomplete_details") or {}).get("reason")
        incomplete = response.get("status") == "incomplete"
        self.finish_reason = plain_finish_reason(reason, "error") if incomplete else "stop"
        if not self._text_streamed:
            for part in (part for item in self._of_type("message") for part in item["content"]):
                self.splitter.content(part.get("text") or "")
                self.refusal = part.get("refusal") or self.refusal

    def _of_type(self, kind: str) -> Iterator[Json]:
        return (item for item in self._output if item.get("type") == kind)

    def tool_calls(self) -> Iterator[ToolCall]:
        for item in self._of_type("function_call"):
            yield ToolCall(id=item.get("call_id") or "", name=item["name"], arguments=item.get("arguments") or "")

    def extras(self) -> Json:
        return given(reasoning=[item for item in self._of_type("reasoning") if item.get("encrypted_content")])


RESPONSES = WireFormat("responses", encode, ResponsesReader)
