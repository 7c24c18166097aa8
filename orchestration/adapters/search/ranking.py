"""Scores passages by their keywords and their meaning, and joins the two."""

from collections.abc import Sequence

import numpy as np

from . import keywords
from .blocks import Block
from .embedder import Meaning

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75


def best(blocks: Sequence[Block], query: str, meaning: Meaning | None, limit: int) -> list[tuple[int, float]]:
    """Rows, counted through all the blocks, with their scores."""
    scores = _bm25(blocks, query)
    rows = np.flatnonzero(scores)
    rows = rows[np.argsort(-scores[rows], kind="stable")[:limit]]
    return list(zip(rows.tolist(), scores[rows].tolist(), strict=True))


def _bm25(blocks: Sequence[Block], query: str) -> np.ndarray:
    words = keywords.of_query(query, frozenset[str]().union(*(block.all_languages for block in blocks)))
    terms = np.array([term for word in words for term in word], np.uint32)
    word_of = np.repeat(np.arange(len(words)), [len(word) for word in words])
    postings = [block.postings(terms) for block in blocks]
    total = sum(map(len, blocks))
    spread = sum(np.bincount(word_of[which], minlength=len(words)) for which, _, _ in postings)
    rarity = np.log1p((total - spread + 0.5) / (spread + 0.5))[word_of]
    usual_length = max(sum(block.lengths.sum() for block in blocks) / total, 1)
    scores = []
    for block, (which, rows, counts) in zip(blocks, postings, strict=True):
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * block.lengths / usual_length)
        scores.append(np.bincount(rows, rarity[which] * counts / (counts + damping[rows]), len(block)))
    return np.concatenate(scores)
