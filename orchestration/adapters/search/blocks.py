"""A block holds the passages of some documents, laid out for scoring. It never changes once it is made."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .keywords import Keywords

_ROWS_IN_CACHE = 256


@dataclass(frozen=True)
class Entry:
    """One document."""

    key: int
    keywords: Keywords
    vectors: np.ndarray

    def __len__(self) -> int:
        return len(self.keywords.sizes)


class Block:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.languages = {entry.key: entry.keywords.languages for entry in entries}
        self.all_languages = frozenset[str]().union(*self.languages.values())
        self.keys = list(self.languages)
        self.firsts = np.cumsum([0, *map(len, entries)])
        """The row of each document's first passage."""

        sizes = np.concatenate([entry.keywords.sizes for entry in entries])
        rows = np.repeat(np.arange(len(self), dtype=np.uint64), sizes)
        counts = np.concatenate([entry.keywords.counts for entry in entries])
        self.lengths = np.bincount(rows.view(np.int64), counts, len(self)).astype(np.float32)
        # Sorting one packed number is many times quicker than sorting three columns by one of them.
        packed = np.concatenate([entry.keywords.terms for entry in entries], dtype=np.uint64) << 32 | rows << 8 | counts
        packed.sort()
        terms = (packed >> 32).astype(np.uint32)
        starts = np.flatnonzero(np.r_[len(terms) > 0, terms[1:] != terms[:-1]])
        self._terms, self._starts = terms[starts], np.r_[starts, len(terms)].astype(np.uint32)
        self._rows = (packed >> 8 & 0xFFFFFF).astype(np.min_scalar_type(len(self)))
        self._counts = packed.astype(np.uint8)

        self._vectors = np.zeros((len(self), max(entry.vectors.shape[1] for entry in entries)), np.int8)
        for first, entry in zip(self.firsts, entries, strict=False):
            if entry.vectors.shape[1] == self._vectors.shape[1]:
                self._vectors[first : first + len(entry)] = entry.vectors

    def __len__(self) -> int:
        return int(self.firsts[-1])

    def entries(self, without: Container[int]) -> list[Entry]:
        """Taken apart again, so that no second copy need be kept for the next change."""
        order = np.argsort(self._rows, kind="stable")
        terms, counts = np.repeat(self._terms, np.diff(self._starts))[order], self._counts[order]
        sizes = np.bincount(self._rows, minlength=len(self))
        starts = np.r_[0, sizes.cumsum()]
        entries = []
        for key, first, end in zip(self.keys, self.firsts, self.firsts[1:], strict=False):
            if key not in without:
                own = slice(starts[first], starts[end])
                keywords = Keywords(self.languages[key], sizes[first:end], terms[own], counts[own])
                entries.append(Entry(key, keywords, self._vectors[first:end]))
        return entries

    def postings(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each passage that has one of the terms: the term's position among them, the row, and how often."""
        starts = self._starts[self._terms.searchsorted(terms)].astype(np.intp)
        sizes = self._starts[self._terms.searchsorted(terms, "right")] - starts
        at = np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        return np.repeat(np.arange(len(terms)), sizes), self._rows[at], self._counts[at]

    @cached_property
    def _norms(self) -> np.ndarray:
        norms = np.sqrt(np.einsum("ij,ij->i", self._vectors, self._vectors, dtype=np.float32))
        return np.where(norms > 0, norms, np.nan)

    def similarities(self, vector: np.ndarray) -> np.ndarray:
        """The cosine of each passage with a vector of length 1, or NaN where there is none to compare."""
        if len(vector) != self._vectors.shape[1]:
            return np.full(len(self), np.nan, np.float32)
        parts = (self._vectors[row : row + _ROWS_IN_CACHE] for row in range(0, len(self), _ROWS_IN_CACHE))
        return np.concatenate([part.astype(np.float32) @ vector for part in parts]) / self._norms

    def locate(self, row: int) -> tuple[int, int]:
        """The key of its document, and its number there."""
        document = int(self.firsts.searchsorted(row, "right")) - 1
        return self.keys[document], row - int(self.firsts[document])
