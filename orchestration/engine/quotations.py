"""Quotations as they stand in a text, and whether a document has their words."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

_MARKS = ("“”", "„“”", "«»", "»«", "「」", "『』")
_INLINE = re.compile(
    "|".join(rf"{marks[0]}([^{marks}\n]{{1,1500}}+)[{marks[1:]}]" for marks in _MARKS)
    + r"""|(?<![A-Za-z\d])"([^"\n]{1,1500}+)"|(?<!\w)['‘](?!\d)((?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,1500}+)['’](?!\w)"""
)
_BLOCK_OR_INLINE = re.compile(rf"^ {{0,3}}>(?P<block>[^\n]+(?:\n {{0,3}}>[^\n]*)*+)|{_INLINE.pattern}", re.M)
# Models also set off their own notes: after "[!TIP]", an emoji or a bold label.
_OWN_NOTE = re.compile(r"\s*+(?:\[!|#|[\u2139-\u2bff\U0001f000-\U0001faff]|\*\*[^*\n]{1,40}(?:[:：]\*\*|\*\* ?[:：]))")
_JSON = re.compile(r'[\s\[]*+\{\s*+"|\s*+\[\s*+"')
_ATTRIBUTION = re.compile(r"(?:(?:\n {0,3}>|[.!?\0])[ *_]*+(?:[—–]|--|Source:)| [—–] (?=[^\n]{0,80}\0))[^\n]{0,120}\Z")
_SENTENCE_END = re.compile(r"(?<!\.)[.!?]\s|[。！？\n]")
_OMISSION = re.compile(r"\.\.\.|[…\0]|\[[^\]\n]{0,60}\]")
_NOT_WORDS = re.compile(r"\]\((?:[^()\n]|\([^()\n]*+\)){0,500}+\)|\[(?:page )?\d{1,4}\](?!\()|(?<=\d)[, ](?=\d{3}\b)")
_FIGURE_OR_WORD = re.compile(r"(\d+(?:[.,]\d+)*)|([^\W\d_]+|[€£¥])")
# Less is a term or a title in quotation marks.
_LEAST_QUOTED_BYTES = 20


class Quotation(NamedTuple):
    start: int
    end: int
    words: slice
    """Without its marks."""


def quotations(text: str) -> Iterator[Quotation]:
    for found in () if _JSON.match(text) else _BLOCK_OR_INLINE.finditer(text):
        has_own_words = (block := found["block"]) and (_OWN_NOTE.match(block) or _INLINE.match(block.lstrip(" *_")))
        for each in _INLINE.finditer(text, *found.span()) if has_own_words else [found]:
            yield Quotation(*each.span(), slice(*each.span(each.lastindex or 0)))


def sentences_of(quoted: str) -> list[list[str]]:
    """Each as the `letters` of its parts between omissions. Empty if it is too short to be checked."""
    sentences = _SENTENCE_END.split(_ATTRIBUTION.sub("", quoted.rstrip(" >\n")))
    parts = [[letters(part) for part in _OMISSION.split(sentence)] for sentence in sentences]
    return parts if sum(len(part.encode()) for each in parts for part in each) >= _LEAST_QUOTED_BYTES else []


def has_all(document: str, sentences: list[list[str]]) -> bool:
    """Sentence by sentence, since a quotation may run from one passage into another."""
    for parts in sentences:
        place = 0
        for part in parts:
            if (place := document.find(part, place)) < 0:
                return False
            place += len(part)
    return True


def letters(text: str) -> str:
    """Case, spacing, punctuation, footnote marks and a link's target do not make a quotation false. A figure does."""
    plain = _NOT_WORDS.sub("", unicodedata.normalize("NFKC", text).casefold())
    return "".join(word or f"<{figure}>" for figure, word in _FIGURE_OR_WORD.findall(plain))
