"""What is known of the size of a model's context, and which of it counts."""

from dataclasses import dataclass
from typing import Literal

Source = Literal["set", "learnt", "loaded", "reported", "assumed", "price_list"]
"""
set: an admin entered it.
learnt: the provider refused a longer request.
loaded: a server that cuts longer input without an error runs the model with it.
reported: any other provider gives it.
assumed: the default of a server that cuts input, and did not say its size.
price_list: genai-prices gives it.
"""


@dataclass(frozen=True)
class ContextSize:
    tokens: int
    source: Source


@dataclass
class FoundSizes:
    """The sizes that nobody entered. A subclass keeps them beyond the life of one model object."""

    listed: int | None = None
    learnt: int | None = None
    reported: ContextSize | None = None
    revision: str = ""
    """When it changes, the server is asked again."""

    def in_force(self, set_tokens: int | None) -> ContextSize | None:
        expected = _size(set_tokens, "set") or self.reported or _size(self.listed, "price_list")
        loaded = self.reported if self.reported and self.reported.source == "loaded" else None
        sizes = filter(None, (expected, loaded, _size(self.learnt, "learnt")))
        return min(sizes, key=lambda size: size.tokens, default=None)

    async def learn(self, tokens: int) -> None:
        self.learnt = min(tokens, self.learnt or tokens)
        await self.store_learnt(tokens)

    async def report(self, size: ContextSize | None) -> None:
        """A server that is busy or down does not undo what it said before."""
        if size and size != self.reported and not (self.reported and size.source == "assumed"):
            self.reported = size
            await self.store_reported(size)

    async def store_learnt(self, tokens: int) -> None:
        pass

    async def store_reported(self, size: ContextSize) -> None:
        pass


def token_count(value: object) -> int | None:
    """A size from a provider, unless no context could have it."""
    return value if isinstance(value, int) and 64 <= value < 2**31 else None


def _size(tokens: int | None, source: Source) -> ContextSize | None:
    return ContextSize(tokens, source) if tokens else None
