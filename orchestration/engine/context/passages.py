"""Paging through long text, and finding the parts of it that bear on a task."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

lazy from Stemmer import Stemmer

from ..errors import ToolError
from .words import folded, words

PAGE_CHARACTERS = 20_000
MAX_TERMS = 20

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")


def _end(text: str, start: int, size: int) -> int:
    """Where a piece ends: after a line if one ends near enough, or else after a word."""
    end = start + size
    if end >= len(text):
        return len(text)
    return text.rfind("\n", end - size // 2, end) + 1 or text.rfind(" ", end - size // 2, end) + 1 or end


def page_of(text: str, offset: int, size: int = PAGE_CHARACTERS) -> str:
    if offset and offset >= len(text):
        raise ToolError(f"That offset is past the end: the text has {len(text)} characters.")
    end = _end(text, offset, size)
    rest = f"\n[Characters {offset} to {end} of {len(text)}. Use offset {end} for more.]" if end < len(text) else ""
    return text[offset:end] + rest


def split(text: str, size: int) -> Iterator[tuple[int, str]]:
    """Pieces that leave nothing out, each with its offset."""
    start = 0
    while start < len(text):
        end = _end(text, start, size)
        yield start, text[start:end]
        start = end


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def best_matches(pieces: dict[int, str], task: str, count: int) -> list[int]:
    """The offsets of those that have the task's rarest words.

    This runs between turns, on text that is searched only once. So it looks for a few stems rather than index them all.
    """
    stem_of = Stemmer("english").stemWord
    starts = dict.fromkeys(_start(word, stem_of(word)) for word in words(task))
    patterns = [re.compile(start) for start in islice(starts, MAX_TERMS)]
    texts = zip(pieces, map(folded, pieces.values()), strict=True)
    hits = {offset: found for offset, text in texts if (found := [each for each in patterns if each.search(text)])}
    spread = Counter(pattern for found in hits.values() for pattern in found)
    rarity = {pattern: math.log(1 + (len(pieces) - n + 0.5) / (n + 0.5)) for pattern, n in spread.items()}
    return heapq.nlargest(count, hits, key=lambda offset: sum(rarity[each] for each in hits[offset]))


def _start(word: str, stem: str) -> str:
    """A pattern for the words that begin like this one. Numbers and the shortest words match whole."""
    if not word.isascii():
        return re.escape(stem)
    # Not every form has the last letter of a stem such as "polici", "make" or "possibl".
    start = re.sub("(?<=[a-z]{3})[eil]$", "", stem)
    start = start if word.startswith(start) else word
    whole = "(?![a-z0-9])" * (len(word) < 3 or word[-1].isdigit())
    return f"{start}(?<![a-z0-9].{{{len(start)}}}){whole}"
