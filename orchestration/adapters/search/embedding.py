"""What gives passages and queries their vectors. Importing this loads nothing heavy."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

lazy import numpy as np

from ..providers.endpoint import Endpoint
from .passages import Passage
lazy from . import vectors

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class EmbeddingError(Exception):
    """Its message is for people: the cause, and what to do. Keywords go on working."""


@dataclass(frozen=True)
class Meaning:
    """That of a query."""

    vector: np.ndarray


class Embedder(ABC):
    """Threads may share one. Its methods block, leave the interpreter to others, and raise `EmbeddingError`."""

    identity: str
    """Known without loading anything. When it differs from that of stored vectors, those must be made again."""

    def vectors(self, passages: Sequence[Passage], name: str = "") -> bytes:
        """Those of the document of this name, to store. The first call may fetch the model. Allow 15 ms a passage."""
        return vectors.encode(self.identity, self._embed([passage.in_context(name) for passage in passages]))

    def meaning(self, query: str) -> Meaning:
        """It never waits for a model to be fetched."""
        return Meaning(self._embed([query])[0])

    @abstractmethod
    def _embed(self, texts: Sequence[str]) -> np.ndarray: ...


def unusable() -> str:
    """Why no local model can run here, or nothing. An endpoint works all the same."""
    return "Search by meaning is not installed."


def local_embedder(model: str, models_dir: Path) -> Embedder:
    """`model` is a name on the hub, or a folder's absolute path. It is kept under `models_dir`, and loaded once."""
    raise EmbeddingError(unusable())


def endpoint_embedder(endpoint: Endpoint) -> Embedder:
    """For an OpenAI-compatible `/embeddings`. The endpoint's `model` is the embedding model."""
    raise EmbeddingError(unusable())
