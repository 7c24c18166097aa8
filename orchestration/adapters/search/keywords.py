"""Turns passages and queries into terms. A term is the hash of a stem and of the language of its passage."""

import re
import struct
from array import array
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from zlib import crc32

import numpy as np
from Stemmer import Stemmer

from orchestration.engine.context.words import words

from .languages import COMMON_WORDS, LANGUAGES, language_of
from .passages import Passage

_MOST_WORDS = 200
_HEAD = struct.Struct("<II")
_SCRIPTS = re.compile(
    "(?P<russian>[\u0400-\u04ff])|(?P<greek>[\u0370-\u03ff])|(?P<arabic>[\u0600-\u06ff])"
    "|(?P<hindi>[\u0900-\u097f])|(?P<tamil>[\u0b80-\u0bff])|(?P<armenian>[\u0530-\u058f])"
)


@dataclass(frozen=True)
class Keywords:
    """Those of one document."""

    languages: frozenset[str]
    sizes: np.ndarray
    """How many of the terms belong to each passage."""
    terms: np.ndarray
    counts: np.ndarray


def _term(word: str, language: str) -> int:
    if script := _SCRIPTS.match(word):
        language = script.lastgroup or language
    # A stemmer must not be shared between threads, and is cheap to make.
    stem = Stemmer(language, 0).stemWord(word)
    return crc32(f"{language} {stem}".encode())


def encode(passages: Sequence[Passage], name: str = "") -> bytes:
    """Those of the document of this name, to store. It keeps the interpreter busy for about 1 ms a passage."""
    term = lru_cache(100_000)(_term)
    sizes, terms, counts = array("I"), array("I"), bytearray()
    language, languages = LANGUAGES[0], 0
    for passage in passages:
        used = Counter(words(passage.in_context(name)))
        language = language_of(used, least=3) or language
        languages |= 1 << LANGUAGES.index(language)
        found: dict[int, int] = {}
        for word, count in used.items():
            key = term(word, language)
            found[key] = min(found.get(key, 0) + count, 255)
        sizes.append(len(found))
        terms.extend(found)
        counts.extend(found.values())
    return _HEAD.pack(languages, len(sizes)) + np.array(sizes + terms, "<u4").tobytes() + counts


def decode(stored: bytes) -> Keywords:
    languages, passages = _HEAD.unpack_from(stored)
    sizes = np.frombuffer(stored, "<u4", passages, _HEAD.size)
    terms = np.frombuffer(stored, "<u4", int(sizes.sum()), _HEAD.size + sizes.nbytes)
    counts = np.frombuffer(stored, "u1", offset=_HEAD.size + sizes.nbytes + terms.nbytes)
    return Keywords(frozenset(each for bit, each in enumerate(LANGUAGES) if languages >> bit & 1), sizes, terms, counts)


def of_query(query: str, languages: Collection[str]) -> list[frozenset[int]]:
    """For each word that matters, its term in each of the languages."""
    used = dict.fromkeys(words(query.encode(errors="replace").decode()))
    capitals = words(" ".join(re.findall(r"\b[A-Z]{2,}\b", query)))
    # One word is no sign of a language: "war" is common in German, and "care" in Romanian.
    common = COMMON_WORDS[language_of(used, sorted(languages), least=2) or LANGUAGES[0]].difference(capitals)
    telling = [word for word in used if word not in common] or list(used)
    terms = (frozenset(_term(word, language) for language in languages) for word in telling[:_MOST_WORDS])
    return list(dict.fromkeys(terms))
