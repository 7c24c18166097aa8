"""Reading a chat completion request. Fields that steer a model, such as `temperature`, mean nothing to a team."""

import base64
import binascii
import json
import mimetypes
from typing import Annotated, Any, Literal

import pydantic
from django.core.files.uploadedfile import SimpleUploadedFile, UploadedFile
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from orchestration.conversations.callers import Task
from orchestration.engine.entries import Entry, note
from orchestration.engine.reply_parsing import storable
from orchestration.engine.spec.fields import Text, fault_message

from ..gateway import Refusal

_INSTRUCTING = ("system", "developer")
_WORDS = ("text", "input_text", "output_text")
_NOT_SAID = ("refusal", "reasoning", "thinking", "redacted_thinking", "tool_use")


class Part(BaseModel):
    type: str
    text: Text = ""
    image_url: Annotated[dict[str, Any], BeforeValidator(lambda it: {"url": it} if isinstance(it, str) else it)] = {}
    file: dict[str, Any] = {}


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content}] if content is None or isinstance(content, str) else content


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Annotated[list[Part], Field(max_length=1000, fail_fast=True), BeforeValidator(_as_parts)] = []

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.content if part.text and part.type in _WORDS)

    @property
    def files(self) -> list[Part]:
        return [part for part in self.content if part.type not in _WORDS + _NOT_SAID]

    @property
    def is_placeholder(self) -> bool:
        """Some front ends send the empty bubble that the reply is to fill."""
        return self.role == "assistant" and not self.text.strip()


class ChatRequest(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    model: str
    messages: list[Message] = Field(max_length=10_000, fail_fast=True)
    stream: bool | None = None
    stream_options: dict[str, Any] | None = None
    response_format: dict[str, Any] | None = None
    n: int | None = None

    def task(self, speaker: str) -> Task:
        """`speaker` is who the earlier replies are from."""
        spoken = (each for each in reversed(self.messages) if each.role not in _INSTRUCTING)
        last = next((each for each in spoken if not each.is_placeholder), None)
        if last is None or last.role != "user":
            raise _invalid("The last message must be the user's, since it is the team's task.", "messages")
        earlier = [_entry(message, speaker) for message in self.messages if message is not last]
        return Task(last.text, [*filter(None, earlier), *self._format()], [_upload(part) for part in last.files])

    @property
    def wants_json(self) -> bool:
        return (self.response_format or {}).get("type") in ("json_object", "json_schema")

    def _format(self) -> list[Entry]:
        if not self.wants_json:
            return []
        wanted = self.response_format or {}
        schema = f", fitting this schema: {json.dumps(wanted['json_schema'])}" if "json_schema" in wanted else "."
        return [note(f"A program reads the final reply, so it must be JSON and nothing else{schema}")]


def read_request(body: bytes) -> ChatRequest:
    try:
        request = ChatRequest.model_validate_json(body)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        raise _invalid(": ".join(filter(None, [field, fault_message(fault)])), field or None) from None
    if request.n not in (None, 1):
        raise _invalid("A run has one result, so n must be 1. Send the request again for another.", "n")
    return request


def _entry(message: Message, speaker: str) -> Entry | None:
    text = message.text + "\n\n[A file was attached here, and is no longer at hand.]" * bool(message.files)
    if not text.strip():
        return None
    if message.role == "user":
        return Entry(kind="user", text=text)
    if message.role == "assistant":
        return Entry(kind="turn", text=text, speaker=speaker)
    source = "Instructions from the user's application" if message.role in _INSTRUCTING else "A tool answered"
    return note(f"{source}:\n{text}")


def _upload(part: Part) -> UploadedFile:
    header, _, data = str(part.image_url.get("url") or part.file.get("file_data")).partition(";base64,")
    try:
        content = base64.b64decode(data) if header.startswith("data:") else b""
    except binascii.Error, ValueError:
        content = b""
    if not content:
        raise _invalid("Send an image or a file as a base64 `data:` URL. Links and audio are not read.", "messages")
    extension = mimetypes.guess_extension(header.removeprefix("data:")) or ""
    name = storable(str(part.file.get("filename") or "")).replace("\\", "/").rpartition("/")[2].strip(". ")
    return SimpleUploadedFile(name or f"attachment{extension}", content)


def _invalid(message: str, param: str | None) -> Refusal:
    return Refusal(400, "invalid_request", message, param)
