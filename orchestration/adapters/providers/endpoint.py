import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from .presets import provider_at

DEFAULT_DEADLINE = 600
# Shorter values, such as a header that says "1", would blank out ordinary words.
_SHORTEST_SECRET = 4
_SECRET_NAME = re.compile(r"(?<!cache_)key$|token$|secret|password|credential|authorization|headers$", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """Where and how to call one model. Whatever is None or empty is not sent."""

    base_url: str
    model: str
    api_key: str = field(default="", repr=False)
    id: str = ""
    name: str = "Model"
    provider: str = "other"
    wire_format: str = "chat"
    api_version: str = ""
    extra_headers: dict[str, str] = field(default_factory=dict, repr=False)
    extra_body: dict[str, Any] = field(default_factory=dict)
    temperature: float | None = None
    top_p: float | None = None
    reasoning_effort: str = ""
    max_output_tokens: int | None = None
    context_tokens: int | None = None
    token_cap_field: str = "max_tokens"
    fold_system_message: bool = False
    accepts_images: bool = True
    deadline: float = DEFAULT_DEADLINE
    max_concurrent_calls: int | None = None

    @property
    def origin(self) -> str:
        """Marks the extras that may come back here."""
        return f"{self.id}/{self.wire_format}/{self.model}"

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc

    @property
    def may_be_chat_only(self) -> bool:
        """The provider Anthropic once meant Chat Completions, which may be all that a gateway set up for it serves."""
        at_a_gateway = self.provider == "anthropic" and provider_at(self.base_url) != "anthropic"
        return at_a_gateway and self.wire_format == "messages"

    @property
    def root(self) -> str:
        base = self.base_url.rstrip("/")
        if self.wire_format == "messages":
            # Anthropic's own clients add /v1, so gateways give their address without it.
            return f"{base.removesuffix('/v1')}/v1"
        if not self.provider.startswith("azure"):
            return base
        resource = base.removesuffix("/openai/v1").removesuffix("/openai")
        return f"{resource}/openai/v1" if self.provider == "azure" else f"{resource}/openai"

    def url(self, path: str) -> str:
        if self.provider == "azure_deployment" and path in ("chat/completions", "embeddings"):
            path = f"deployments/{quote(self.model, safe='')}/{path}"
        if self.api_version:
            path += ("&" if "?" in path else "?") + urlencode({"api-version": self.api_version})
        return f"{self.root}/{path}"

    @property
    def headers(self) -> dict[str, str]:
        headers = {}
        if self.api_key and self.provider == "azure_deployment":
            headers["api-key"] = self.api_key
        elif self.api_key:
            headers["authorization"] = f"Bearer {self.api_key}"
        if self.wire_format == "messages":
            # The SDK sends the key as a bearer token, but many gateways read only the older header.
            headers |= {"anthropic-version": "2023-06-01"} | ({"x-api-key": self.api_key} if self.api_key else {})
        return headers | {name.lower(): value for name, value in self.extra_headers.items()}

    def scrub(self, text: str) -> str:
        """Providers quote what they were sent, so their words pass through here before anyone sees them."""
        values = [self.api_key, *self.extra_headers.values(), *_credentials(self.extra_body)]
        secrets = {*values, *(value.rpartition(" ")[2] for value in values)}
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[hidden]")
        return text


def _credentials(value: Any, is_secret: bool = False) -> Iterator[str]:
    """Some gateways take them in extra body fields, where only a name gives them away."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _credentials(item, is_secret or bool(_SECRET_NAME.search(name)))
    elif isinstance(value, list):
        for item in value:
            yield from _credentials(item, is_secret)
    elif is_secret and isinstance(value, str):
        yield value
