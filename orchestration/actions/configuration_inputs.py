"""What may be said about an LLM configuration, field by field."""

import json
import re
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import AfterValidator, Field

from orchestration.adapters.providers.endpoint import DEFAULT_DEADLINE
from orchestration.adapters.providers.presets import PRESETS, provider_at

from .inputs import Id, Input, Name, OneOrMore, Text, refusal, storable_text

MAX_EXTRA_CHARACTERS = 20_000
MIN_CONTEXT_TOKENS = 256

_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]+")
_TRANSPORT_HEADERS = {"host", "content-length", "content-type", "transfer-encoding", "connection"}
_OUR_BODY_FIELDS = {"model", "messages", "input", "instructions", "stream", "tools", "response_format"}


def _line(limit: int) -> AfterValidator:
    def check(text: str) -> str:
        text = storable_text(text.strip(), limit)
        if not text.isprintable():
            raise refusal("Write it on one line.")
        return text

    return AfterValidator(check)


def _sendable(text: str) -> str:
    if not text.isascii():
        raise refusal("This holds a character that cannot be sent, such as “…”. Copy it again, in full.")
    return text


def _provider(name: str) -> str:
    if name not in PRESETS:
        raise refusal(f"Choose one of: {', '.join(PRESETS)}.")
    return name


def _address(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in url
        (parts.hostname or "").encode("idna")
    except ValueError:
        usable = False
    if url and not usable:
        raise refusal("Enter an address that begins with http:// or https://, such as http://localhost:11434/v1.")
    if "@" in parts.netloc or parse_qs(parts.query).keys() - {"api-version"}:
        raise refusal("Leave credentials and parameters out of the address. Use the API key or Extra headers.")
    return url


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for position, name in enumerate(headers, 1):
        # A line typed the wrong way round has its secret where the name belongs, so the name is not quoted.
        if not _HEADER_NAME.fullmatch(name):
            raise refusal(f"The name of header {position} may hold only letters, digits, “-”, “_” and “.”.")
        if name.lower() in _TRANSPORT_HEADERS:
            raise refusal(f"“{name}” is set for you. Leave it out.")
    return headers


def _body(fields: dict[str, Any]) -> dict[str, Any]:
    if taken := sorted(fields.keys() & _OUR_BODY_FIELDS):
        raise refusal(f"“{taken[0]}” is set for each call. Leave it out.")
    try:
        text = json.dumps(fields, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        raise refusal("This holds a value that JSON cannot carry, such as NaN. Remove it.") from None
    if len(text) > MAX_EXTRA_CHARACTERS or rb"\u0000" in text:
        raise refusal(f"Keep it under {MAX_EXTRA_CHARACTERS:,} characters, with no NUL character.")
    return fields


def _context_size(tokens: int) -> int:
    if tokens < MIN_CONTEXT_TOKENS:
        raise refusal(f"Enter {MIN_CONTEXT_TOKENS} or more, written in full (128000 for 128k), or leave it empty.")
    return tokens


Secret = Annotated[Text, _line(8000), AfterValidator(_sendable)]
PricePerMillion = Annotated[float, Field(ge=0, le=1_000_000, allow_inf_nan=False)]


class ConfigurationInput(Input):
    name: Name = Field("", description="The model's name when left out.")
    provider: Annotated[str, AfterValidator(_provider)] = Field(
        "other", description=f"One of {', '.join(PRESETS)}. When left out it is told from the address."
    )
    base_url: Annotated[Text, _line(500), AfterValidator(_address)] = ""
    api_key: Secret = Field("", description="Never shown again. Changing the address needs it again.")
    model: Annotated[Text, _line(200)] = ""
    wire_format: Literal["chat", "responses"] = Field("chat", description="When left out, the provider's usual one.")
    api_version: Annotated[Text, _line(50)] = ""

    temperature: Annotated[float, Field(ge=0, le=2, allow_inf_nan=False)] | None = None
    top_p: Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)] | None = None
    reasoning_effort: Annotated[Text, _line(30)] = ""
    max_output_tokens: OneOrMore | None = None
    context_tokens: Annotated[OneOrMore, AfterValidator(_context_size)] | None = Field(
        None, description="The tokens that the model can hold, request and reply together. Null has it found out."
    )
    token_cap_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    fold_system_message: bool = False
    accepts_images: bool = True
    extra_headers: Annotated[dict[str, Secret], Field(max_length=50), AfterValidator(_headers)] = {}
    extra_body: Annotated[dict[str, Any], AfterValidator(_body)] = {}

    deadline: int = Field(DEFAULT_DEADLINE, ge=1, le=86_400, description="Seconds for one whole reply.")
    max_concurrent_calls: OneOrMore | None = None
    fallback_id: Id | None = None

    input_price: PricePerMillion | None = Field(None, description="US dollars for a million tokens.")
    output_price: PricePerMillion | None = None
    cached_input_price: PricePerMillion | None = None


def read_address(url: str) -> dict[str, str]:
    """The fields that an address implies. People paste the whole URL of a call, as Azure's portal shows it."""
    parts = urlsplit(url)
    path = re.sub(r"(/chat/completions|/responses)?/*$", "", parts.path, count=1)
    fields = {"provider": provider_at(url)}
    if deployment := re.fullmatch(r"(.*)/openai/deployments/([^/]{1,200})", path):
        path = deployment[1]
        fields |= {"provider": "azure_deployment", "model": deployment[2]}
    # Azure's v1 API takes no dated version.
    if fields["provider"] != "azure" and (version := parse_qs(parts.query).get("api-version")):
        fields["api_version"] = version[0]
    return fields | {"base_url": f"{parts.scheme}://{parts.netloc}{path}"}
