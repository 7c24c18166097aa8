"""A model that runs on this machine."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

lazy import ctranslate2
lazy import numpy as np
lazy import tokenizers

from ..disk import disk_problem
from ..documents.reader import PROJECT_ROOT
from .embedder import Embedder, EmbeddingError
lazy from . import last_layer

FETCH_SECONDS = 1800
RETRY_SECONDS = 30
# Raise it when conversion changes, and models are converted anew.
_FORMAT = 1
_ANSWER_SECONDS = 120


class LocalEmbedder(Embedder):
    def __init__(self, model: str, models_dir: Path) -> None:
        self.identity = model
        self._folder = models_dir.resolve() / f"{Path(model).name}-{crc32(model.encode(), _FORMAT):08x}"
        self._fetching, self._loading, self._in_bulk = threading.Lock(), threading.Lock(), threading.Lock()
        self._failure, self._failed_at = "", 0.0
        self._model: _Model | None = None

    def is_at_hand(self) -> bool:
        return bool(self._model) or self._folder.exists()

    def _embed(self, texts: Sequence[str], *, is_urgent: bool, is_query: bool = False) -> np.ndarray:
        if is_urgent:
            self.require_model()
        elif not self.is_at_hand():
            self._fetch()
        model = self._loaded()
        rows = []
        # One at a time is quicker than in batches, which need padding and outgrow the processor's cache.
        for text in texts:
            # Bulk work keeps to one of the model's two workers, so that a search finds the other free.
            with nullcontext() if is_urgent else self._in_bulk:
                rows.append(model.embed(text, is_query))
        return np.array(rows)

    def _loaded(self) -> _Model:
        with self._loading:
            try:
                self._model = self._model or _Model(self._folder)
            except (OSError, RuntimeError, ValueError) as error:
                remedy = f"Delete {self._folder}, and it is made again."
                raise EmbeddingError(f"The embedding model could not be loaded ({error}). {remedy}") from error
            return self._model

    def require_model(self) -> None:
        def fetch() -> None:
            with suppress(EmbeddingError):
                self._fetch()

        if self.is_at_hand():
            return
        problem = self._failure or "The embedding model is being fetched."
        if not self._fetching.locked():
            threading.Thread(target=fetch, name="fetch model", daemon=True).start()
        raise EmbeddingError(problem)

    def _fetch(self) -> None:
        with self._fetching:
            if self._folder.exists():
                return
            if not self._failure or time.monotonic() - self._failed_at > RETRY_SECONDS:
                self._failure, self._failed_at = _prepare(self.identity, self._folder), time.monotonic()
            if self._failure:
                raise EmbeddingError(self._failure)


def _prepare(model: str, folder: Path) -> str:
    """Gives the problem, if any. A subprocess does it, since it takes a gigabyte of memory for a moment."""
    # Without the first, the hub's client reports on its surroundings. The second bounds its wait for an answer.
    variables = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_ETAG_TIMEOUT": str(_ANSWER_SECONDS)}
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, prefix="draft-") as draft:
            command = [sys.executable, "-m", f"{__package__}.fetching", model, draft, str(folder)]
            done = subprocess.run(
                command, cwd=PROJECT_ROOT, env=os.environ | variables, capture_output=True, timeout=FETCH_SECONDS
            )
    except subprocess.TimeoutExpired:
        return f"Fetching the embedding model took over {FETCH_SECONDS // 60} minutes. Choose a folder that holds it."
    except OSError as error:
        return disk_problem(error) or f"The embedding model could not be stored ({error.strerror})."
    if -done.returncode in (signal.SIGINT, signal.SIGTERM):
        return "Fetching the embedding model was interrupted, and is tried again."
    broke_off = "Preparing the embedding model broke off. It needs 1.5 GB of free memory."
    return "" if folder.exists() else done.stdout.decode(errors="replace").strip() or broke_off


class _Model:
    def __init__(self, folder: Path) -> None:
        self._settings = json.loads((folder / "embedding.json").read_bytes())
        self._tokenizer = tokenizers.Tokenizer.from_file(folder / "tokenizer.json").compile()
        threads = min(max((os.process_cpu_count() or 1) // 2, 1), 4)
        self._encoder = ctranslate2.Encoder(str(folder), inter_threads=2, intra_threads=threads)
        last = folder / last_layer.FILE
        self._last_layer = dict(np.load(last)) if last.exists() else None

    def embed(self, text: str, is_query: bool) -> np.ndarray:
        prompt = self._settings["query_prompt" if is_query else "passage_prompt"]
        cut = tokenizers.Truncation(self._settings["most_tokens"])
        ids = self._tokenizer.encode(prompt + text, padding=None, truncation=cut).ids
        [tokens] = np.array(self._encoder.forward_batch([ids]).last_hidden_state)
        return last_layer.first_token(tokens, self._last_layer) if self._last_layer else tokens.mean(0)
