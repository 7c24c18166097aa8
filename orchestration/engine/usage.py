from typing import Self

from .values import Value


class Tokens(Value):
    """What a provider reported for one call. `input` includes `cached` and `cache_written`."""

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_written: int = 0


class Usage(Value):
    """Sums of what is known. With unmetered or unpriced calls they are lower bounds, and the totals are unknown."""

    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float = 0
    """In US dollars."""
    unmetered_calls: int = 0
    unpriced_calls: int = 0
    estimated_cost: float = 0
    """A guess for the unmetered calls. It keeps Max Cost effective and is never shown as a cost."""

    def __add__(self, other: Usage) -> Self:
        return type(self)(**{name: value + getattr(other, name) for name, value in self.__dict__.items()})

    @property
    def tokens_known(self) -> bool:
        return not self.unmetered_calls

    @property
    def cost_known(self) -> bool:
        return not self.unpriced_calls
