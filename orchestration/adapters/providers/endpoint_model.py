import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from orchestration.adapters.prices import Price
from orchestration.engine.errors import ModelError
from orchestration.engine.messages import Reply, Request
from orchestration.engine.ports import Listener, Model
from orchestration.engine.usage import Tokens

from . import transport
from .endpoint import Endpoint
from .faults import Rejection


@dataclass
class EndpointModel(ABC):
    """A model that keeps to its endpoint's deadline and cap on concurrent calls, however it is reached."""

    endpoint: Endpoint
    price: Price | None = None
    fallback: Model | None = None
    files_dir: Path | None = None

    @property
    def name(self) -> str:
        return self.endpoint.name

    @property
    def model_name(self) -> str:
        return self.endpoint.model or self.endpoint.name

    def cost(self, tokens: Tokens) -> float | None:
        if tokens == Tokens():
            # A request that was turned away is free at any price.
            return 0
        return self.price.of(tokens) if self.price else None

    async def complete(self, request: Request, listener: Listener) -> Reply:
        try:
            async with transport.place_in_line(self.endpoint), asyncio.timeout(self.endpoint.deadline):
                return await self.attempt(request, listener)
        except Rejection as rejection:
            raise rejection.explain(self.endpoint) from None
        except TimeoutError:
            cause = f"The reply was not complete after {self.endpoint.deadline:g} seconds."
            raise ModelError("passing", cause, "Retry, or raise the Deadline in the LLM configuration.") from None

    @abstractmethod
    async def attempt(self, request: Request, listener: Listener) -> Reply: ...
