"""Vectors as they are stored: a byte a dimension, behind the mark of the model that made them."""

from hashlib import blake2b

import numpy as np

_MARK_BYTES = 8


def _mark(identity: str) -> bytes:
    return blake2b(identity.encode(), digest_size=_MARK_BYTES).digest()


def encode(identity: str, rows: np.ndarray) -> bytes:
    """Only directions matter, so each row is scaled to fill the bytes' range."""
    largest = np.abs(rows).max(axis=1, keepdims=True, initial=1e-12)
    return _mark(identity) + np.rint(rows / largest * 127).astype(np.int8).tobytes()


def decode(identity: str, stored: bytes, passages: int) -> np.ndarray:
    """A row for each passage. It has no columns if there are no vectors of this model."""
    ours = passages and stored[:_MARK_BYTES] == _mark(identity)
    if not ours or (len(stored) - _MARK_BYTES) % passages:
        return np.zeros((passages, 0), np.int8)
    return np.frombuffer(stored, np.int8, offset=_MARK_BYTES).reshape(passages, -1)


def of_length_one(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
