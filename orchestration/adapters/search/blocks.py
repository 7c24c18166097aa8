"""A block holds the passages of some documents, laid out for scoring. It never changes once it is made."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .keywords import Keywords

_SKETCH = 64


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
        self.sketches = np.zeros((len(self), _SKETCH), np.uint8)
        """One-permutation MinHash: two rows agree in about the share of their terms that they have in common."""
        cells = self._rows.astype(np.intp) * _SKETCH + terms % _SKETCH
        np.maximum.at(self.sketches.reshape(-1), cells, (terms >> 24).astype(np.uint8))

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
        return np.repeat(np.arange(len(terms)), sizes), self._rows.take(at), self._counts.take(at)

    def embedded(self, vector: np.ndarray) -> np.ndarray:
        """Which passages have a vector to compare with this one."""
        return self._norms > 0 if len(vector) == self._vectors.shape[1] else np.zeros(len(self), bool)

    def nearest(self, vector: np.ndarray, count: int) -> np.ndarray:
        """The rows most likely to be close, judged by one bit a dimension, which is many times quicker."""
        embedded = self.embedded(vector)
        if np.count_nonzero(embedded) <= count:
            return np.flatnonzero(embedded)
        centre, bits = self._bits
        distances = np.bitwise_count(bits ^ _packed(vector[None] > centre)).sum(axis=0, dtype=np.uint16)
        distances[~embedded] = len(vector) + 1
        return np.argpartition(distances.astype(np.int32), count)[:count]

    def cosines(self, vector: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For rows that are embedded, and a vector of length 1."""
        return np.vecdot(self._vectors.take(rows, axis=0).astype(np.float32), vector) / self._norms[rows]

    @cached_property
    def _norms(self) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->i", self._vectors, self._vectors, dtype=np.float32))

    @cached_property
    def _bits(self) -> tuple[np.ndarray, np.ndarray]:
        """On which side of their centre the vectors lie. A model's vectors all lean one way, which tells nothing."""
        directions = self._vectors / np.maximum(self._norms, 1)[:, None]
        centre = directions.sum(axis=0) / np.count_nonzero(self._norms)
        return centre, _packed(directions > centre)

    def locate(self, row: int) -> tuple[int, int]:
        """The key of its document, and its number there."""
        document = int(self.firsts.searchsorted(row, "right")) - 1
        return self.keys[document], row - int(self.firsts[document])


def _packed(bits: np.ndarray) -> np.ndarray:
    """A column of 64-bit numbers for each row."""
    whole = np.hstack([bits, np.zeros((len(bits), -bits.shape[1] % 64), bool)])
    return np.packbits(whole, axis=1).view(np.uint64).T.copy()
