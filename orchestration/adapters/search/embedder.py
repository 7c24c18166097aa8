from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

lazy import numpy as np

from .passages import Passage
lazy from . import vectors

# A dataclass evaluates its annotations, which would import numpy at once. It leaves an alias alone.
type Vector = np.ndarray

_LONGEST_QUERY = 1_000
# Each model has its own idea of a low cosine: 0.05 for one, 0.75 for another. These show it, being about nothing asked.
_UNRELATED = (
    "Herons wade through the reeds at dawn and stand still until a frog comes near.",
    "The second movement opens with a slow theme for oboe, which the cellos take up.",
    "Basalt cracks into six-sided columns as it cools.",
    "Knead the dough, cover it with a cloth and let it rise until it has doubled.",
    "The duke besieged the castle in 1347, but withdrew before the winter.",
    "Every even number can be written as twice a whole number.",
    "She bowled the last batsman with the third ball of the over.",
    "The comet's tail always points away from the sun.",
)
_unrelated: dict[tuple[str, int], np.ndarray] = {}


class EmbeddingError(Exception):
    """Its message is for people: the cause, and what to do. Keywords go on working."""


@dataclass(frozen=True)
class Meaning:
    """That of a query."""

    vector: Vector
    baseline: float = 0
    """Its cosine with text that has nothing to do with it."""


class Embedder(ABC):
    """Threads may share one. Its methods block, leave the interpreter to others, and raise `EmbeddingError`."""

    identity: str
    """Known without loading anything. When it differs from that of stored vectors, those must be made again."""

    def is_at_hand(self) -> bool:
        """False until its model has been fetched."""
        return True

    def require_model(self) -> None:  # noqa: B027
        """Unless its model is at hand, this begins to fetch it and raises at once."""

    def vectors(self, passages: Sequence[Passage], name: str = "") -> bytes:
        """Those of the document of this name, to store. The first call may fetch the model. Allow 60 ms a passage."""
        texts = [passage.in_context(name) for passage in passages]
        return vectors.encode(self.identity, self._embed(texts, is_urgent=False)) if texts else b""

    def meaning(self, query: str) -> Meaning:
        """It never waits for a model to be fetched."""
        text = query[:_LONGEST_QUERY].encode(errors="replace").decode()
        [vector] = vectors.of_length_one(self._embed([text], is_urgent=True, is_query=True))
        if (key := (self.identity, len(vector))) not in _unrelated:
            _unrelated[key] = vectors.of_length_one(self._embed(_UNRELATED, is_urgent=True)).mean(axis=0)
        return Meaning(vector, float(_unrelated[key] @ vector))

    @abstractmethod
    def _embed(self, texts: Sequence[str], *, is_urgent: bool, is_query: bool = False) -> np.ndarray:
        """A row for each text. It is urgent if someone waits for a search."""
