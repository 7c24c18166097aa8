"""Scores passages by their keywords and their meaning, and joins the two. docs/search.md has the method."""

from collections.abc import Sequence

import numpy as np

from . import keywords
from .blocks import Block
from .embedder import Meaning

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75
_SHORTLIST = 400
MEANING_WEIGHT = 1.5
# A passage is an answer if it reaches either. Having every word of the query once gives a share of about 0.45.
LEAST_SHARE, LEAST_CLOSENESS = 0.2, 0.2


def best(blocks: Sequence[Block], query: str, meaning: Meaning | None, limit: int) -> list[tuple[int, float]]:
    """Rows, counted through all the blocks, with their scores."""
    scores = shares = _shares(blocks, query)
    if meaning:
        closeness = _closeness(blocks, meaning, shares)
        # Until a passage has its vector, its keywords speak for its meaning too.
        waiting = ~np.concatenate([block.embedded(meaning.vector) for block in blocks]) & (shares > 0)
        closeness[waiting] = shares[waiting] / shares.max() * max(closeness.max(), LEAST_CLOSENESS)
        answers = waiting | (shares >= LEAST_SHARE) | (closeness >= LEAST_CLOSENESS)
        scores = (shares + MEANING_WEIGHT * closeness) * answers
    rows = _highest(scores, limit)
    return list(zip(rows.tolist(), scores[rows].tolist(), strict=True))


def _highest(scores: np.ndarray, count: int) -> np.ndarray:
    """Of the rows that score at all. Equals keep their order."""
    rows = np.flatnonzero(scores)
    if 0 < count < len(rows):
        rows = rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def _shares(blocks: Sequence[Block], query: str) -> np.ndarray:
    """BM25, as a share of the most that the query could score. So one stray word of it never counts as a good match."""
    words = keywords.of_query(query, frozenset[str]().union(*(block.all_languages for block in blocks)))
    terms = np.array([term for word in words for term in word], np.uint32)
    word_of = np.repeat(np.arange(len(words)), [len(word) for word in words])
    postings = [block.postings(terms) for block in blocks]
    total = sum(map(len, blocks))
    spread = np.sum([np.bincount(word_of[which], minlength=len(words)) for which, _, _ in postings], axis=0)
    rarity = np.log1p((total - spread + 0.5) / (spread + 0.5))
    weights = (rarity / rarity.sum())[word_of]
    usual_length = max(sum(block.lengths.sum() for block in blocks) / total, 1)
    shares = []
    for block, (which, rows, counts) in zip(blocks, postings, strict=True):
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * block.lengths / usual_length)
        shares.append(np.bincount(rows, weights[which] * counts / (counts + damping[rows]), len(block)))
    return np.concatenate(shares)


def _closeness(blocks: Sequence[Block], meaning: Meaning, shares: np.ndarray) -> np.ndarray:
    """From 0 for unrelated text to 1. Only the best by keywords, and the likeliest of each block, are measured."""
    closeness, wanted = np.zeros(len(shares)), np.zeros(len(shares), bool)
    wanted[_highest(shares, _SHORTLIST)] = True
    first = 0
    for block in blocks:
        own = wanted[first : first + len(block)]
        own[block.nearest(meaning.vector, _SHORTLIST)] = True
        if len(rows := np.flatnonzero(own & block.embedded(meaning.vector))):
            closeness[first + rows] = block.cosines(meaning.vector, rows) - meaning.baseline
        first += len(block)
    return closeness.clip(0) / max(1 - meaning.baseline, 1e-6)
