"""What may be said about an LLM configuration, field by field."""

import json
import re
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import AfterValidator, Field

from orchestration.adapters.providers.endpoint import DEFAULT_DEADLINE
from orchestration.adapters.providers.presets import PRESETS, provider_at
from orchestration.engine.fields import (
    NEVER_SHOWN,
    WRITE_ONLY,
    Amount,
    ApiKey,
    HeaderValue,
    Id,
    Input,
    Name,
    OneOrMore,
    Text,
    one_line,
    refusal,
)

MAX_EXTRA_CHARACTERS = 20_000
MIN_CONTEXT_TOKENS = 256

_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]+")
_TRANSPORT_HEADERS = {"host", "content-length", "content-type", "transfer-encoding", "connection"}
_OUR_BODY_FIELDS = {"model", "messages", "input", "instructions", "stream", "tools", "response_format"}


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


Headers = Annotated[dict[str, HeaderValue], Field(max_length=50), AfterValidator(_headers), WRITE_ONLY]
PricePerMillion = Annotated[Amount, Field(le=1_000_000)]


class ConnectionInput(Input):
    """What it takes to reach a model."""

    provider: Annotated[str, AfterValidator(_provider), Field(examples=list(PRESETS))] = "other"
    base_url: Annotated[Text, one_line(500), AfterValidator(_address)] = Field(
        "", title="Base URL", description="The address of the provider's API."
    )
    api_key: ApiKey = Field("", title="API key", description=NEVER_SHOWN)
    api_version: Annotated[Text, one_line(50)] = Field("", title="API version")
    model: Annotated[Text, one_line(200)] = ""
    extra_headers: Headers = Field({}, description=NEVER_SHOWN)


class ConfigurationInput(ConnectionInput):
    """Left out, `name` is the model's, `provider` is told from the address, and `wire_format` is its usual one.

    Prices are in US dollars for a million tokens.
    """

    name: Name = Field("", description="What people see when they choose a model.")

    temperature: Annotated[Amount, Field(le=2)] | None = None
    top_p: Annotated[Amount, Field(le=1)] | None = Field(None, title="Top P")
    reasoning_effort: Annotated[Text, one_line(30)] = ""
    max_output_tokens: OneOrMore | None = None
    context_tokens: Annotated[OneOrMore, AfterValidator(_context_size)] | None = Field(
        None,
        title="Context size",
        description="How many tokens the model can hold at once, its reply included. "
        "Longer conversations are summarised to fit. Left empty, Teamsite finds it out.",
    )

    fallback_id: Id | None = Field(
        None, title="Fallback", description="Takes over a call when this model keeps failing."
    )
    deadline: int = Field(DEFAULT_DEADLINE, ge=1, le=86_400, description="Seconds for one whole reply.")
    max_concurrent_calls: OneOrMore | None = Field(None, description="For each worker. Further calls wait.")

    input_price: PricePerMillion | None = None
    output_price: PricePerMillion | None = None
    cached_input_price: PricePerMillion | None = None

    wire_format: Literal["chat", "responses"] = Field(
        "chat", description="Newer OpenAI models need Responses for tools."
    )
    token_cap_field: Literal["max_tokens", "max_completion_tokens"] = Field(
        "max_tokens", description="How Chat Completions is told Max output tokens."
    )
    fold_system_message: bool = Field(
        False,
        title="Fold the system message",
        description="Puts it in the first user message, for models with no system role.",
    )
    accepts_images: bool = Field(
        True,
        title="Send images",
        description="When off, or when the provider refuses them, the model gets a note instead.",
    )
    extra_body: Annotated[dict[str, Any], AfterValidator(_body)] = Field(
        {}, title="Extra body fields", description="A JSON object, added to every request."
    )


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
