"""An LLM configuration as the pages describe it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from orchestration.adapters.prices import MILLION
from orchestration.adapters.providers.presets import PRESETS
from orchestration.engine.usage import Tokens
from orchestration.models import LLMConfiguration
from orchestration.runtime.endpoints import price_of

_CHECKS = {"streaming": "Streaming", "tools": "Tools", "structured_output": "Structured output"}
_LOOKS = {
    "passed": ("success", "check", "works"),
    "limited": ("warning", "triangle-alert", "limited"),
    "failed": ("danger", "x", "failed"),
    "unknown": ("neutral", "circle-help", "not known"),
}
# Small enough to stay in the lowest tier of a tiered price.
_SAMPLE = 1000


@dataclass
class Summary:
    configuration: LLMConfiguration

    @property
    def provider(self) -> str:
        provider = self.configuration.provider
        return urlsplit(self.configuration.base_url).netloc if provider == "other" else PRESETS[provider].label

    @cached_property
    def price(self) -> dict[str, Any] | None:
        price = price_of(self.configuration)
        if not price:
            return None
        costs = {"input": price.of(Tokens(input=_SAMPLE)), "output": price.of(Tokens(output=_SAMPLE))}
        return {"source": price.source} | {side: _rate(cost) for side, cost in costs.items()}

    @property
    def findings(self) -> list[dict[str, str]]:
        results = self.configuration.test_results
        return [
            {
                "label": label,
                **results[check],
                **dict(zip(("tone", "icon", "word"), _LOOKS[results[check]["outcome"]], strict=True)),
            }
            for check, label in _CHECKS.items()
            if check in results
        ]


def _rate(sample_cost: float | None) -> str:
    if sample_cost is None:
        return "unknown"
    return "$" + f"{sample_cost * MILLION / _SAMPLE:,.4f}".removesuffix("0").removesuffix("0")
