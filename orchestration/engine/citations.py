"""Holding a text's citations, addresses and quotations against what the team really had. No model is asked."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple
from urllib.parse import unquote

from .sources import Source
from .values import Value

_CODE = re.compile(r"^[ \t>]*(`{3,}+|~{3,}+)[^`\n]*$.*?(?:^[ \t>]*\1|\Z)|(?<!`)(`{1,2})[^`\n]+\2", re.M | re.S)
_LABEL = r"(?:[Ss]ources?:? )?S\d{1,6}"
_LABELS = rf"\^?{_LABEL}(?: ?(?:[,;–-]|and|&) ?{_LABEL}){{0,30}}(?:, (?:[Pp]ages?|pp?\.) ?[\d–-]{{1,12}})?"
_CITATION = re.compile(rf"\\?[\[【]{_LABELS}\\?[\]】]|\({_LABELS}\)")
_RANGE = re.compile(r"S(\d+)(?: ?[–-] ?S(\d+))?")
_LONGEST_RANGE = 20
_NUMBERED = re.compile(r"(?<![\w\]])\[(\d{1,2})\](?![(\[])")
_REFERENCE = re.compile(r"^[\s*-]{0,8}\[?(\d{1,2})[\].)](.+)$", re.M)
_PATH = r"""[^\s<>"`\[\]|“”‘’«»*\u3000-\u303f\uff00-\uff20]*"""
_ADDRESS = re.compile(rf"(?<![a-z\d@/.-])(?:https?://|www\.)\w{_PATH}", re.I)
_ANY_ADDRESS = re.compile(rf"{_ADDRESS.pattern}|(?<![\w@/.-])(?:[\w-]{{1,63}}\.){{1,8}}[a-z]{{2,24}}\b{_PATH}", re.I)
_QUOTATION = re.compile(
    r"""(?<!\w)"([^"\n]{1,1500})"|“([^“”\n]{1,1500})”|„([^„“”\n]{1,1500})[“”]|«([^«»\n]{1,1500})»|「([^「」\n]{1,1500})」"""
    r"|^ {0,3}>([^\n]+(?:\n {0,3}>[^\n]+)*)",
    re.M,
)
_OMISSION = re.compile(r"\.\.\.|…|\[[^\]\n]{0,60}\]|\n {0,3}> *[—–]")
_SENTENCE_END = re.compile(r"[.!?]\s+\w|[。！？]\w|\n")
_NEAR = 120
# Less is a term or a title in quotation marks.
_LEAST_QUOTED_BYTES = 20


class Citation(NamedTuple):
    start: int
    end: int
    labels: tuple[str, ...]
    certain: bool
    """In round brackets, "(S3)" may be anything, so it is a citation only if there is such a source."""


class Unopened(Value):
    kind: Literal["citation", "address", "quotation"]
    text: str
    """Exactly as written."""
    label: str = ""
    """The label that no tool returned, or that of the source that lacks the quotation."""

    @property
    def is_false(self) -> bool:
        """An address from a model's memory may well be right."""
        return self.kind != "address"

    @property
    def in_words(self) -> str:
        if self.kind == "quotation":
            return f"The quotation “{self.text}” is not in the source that it cites."
        return f"{f'[{self.label}]' if self.label else self.text} was not opened by the team."


def citations(text: str) -> Iterator[Citation]:
    """Outside code."""
    if _CITATION.search(text):
        for found in _CITATION.finditer(_prose(text)):
            spans = ((int(first), int(last or first)) for first, last in _RANGE.findall(found[0]))
            numbers = (n for a, b in spans for n in (range(a, b + 1) if 0 <= b - a <= _LONGEST_RANGE else (a, b)))
            yield Citation(*found.span(), tuple(dict.fromkeys(f"S{n}" for n in numbers)), found[0][0] != "(")


def cited_labels(text: str) -> list[str]:
    return list(dict.fromkeys(label for citation in citations(text) for label in citation.labels))


def may_cite(text: str) -> bool:
    return any(pattern.search(text) for pattern in (_CITATION, _NUMBERED, _ADDRESS))


def cited(text: str, sources: Sequence[Source]) -> list[Source]:
    """By label or by address, in the order of the text."""
    return list(dict.fromkeys(source for _, _, named in _Check(text, sources, ()).pointers for source in named))


def unopened(text: str, sources: Sequence[Source], given: Iterable[str]) -> list[Unopened]:
    """`given` is all that the user wrote or attached, and all that tools returned."""
    check = _Check(text, sources, given)
    return list(dict.fromkeys([*check.labels(), *check.numbers(), *check.addresses(), *check.quotations()]))


def places(text: str, items: Sequence[Unopened]) -> Iterator[tuple[int, int, Unopened]]:
    """Where each stands in a text, with any quotation marks. Labels are left to `citations`."""
    wanted = {item.text: item for item in items if item.kind == "quotation" or not item.label}
    prose = _prose(text) if wanted else ""
    spans = [
        *((start, start + len(address), address) for start, address in _addresses(prose, _ADDRESS)),
        *((*found.span(), found[0]) for found in _NUMBERED.finditer(prose)),
        *(
            (*found.span(), text[slice(*found.span(found.lastindex or 0))].strip())
            for found in _QUOTATION.finditer(prose)
        ),
    ]
    return ((start, end, wanted[words]) for start, end, words in spans if words in wanted)


class _Check:
    def __init__(self, text: str, sources: Sequence[Source], given: Iterable[str]) -> None:
        self._text, self._prose, self._sources = text, _prose(text), sources
        self._given = "\n".join([*given, *(source.as_read for source in sources)])
        self._by_label = {source.label: source for source in sources}
        self._letters: dict[str, str] = {}

    def labels(self) -> Iterator[Unopened]:
        theirs = set(cited_labels(self._given))
        for start, end, labels, certain in citations(self._text):
            for label in labels:
                if certain and label not in self._by_label and label not in theirs:
                    yield Unopened(kind="citation", text=self._text[start:end], label=label)

    def numbers(self) -> Iterator[Unopened]:
        """Beside real sources, "[2]" looks like one. It is, if a list of references says which."""
        if not self._sources:
            return
        titles = {source.title for source in self._sources if source.title}
        explained = {
            found[1]
            for found in _REFERENCE.finditer(self._prose)
            if self._pointers_in(*found.span()) or any(title in found[2] for title in titles)
        }
        for found in _NUMBERED.finditer(self._prose):
            if found[1] not in explained:
                yield Unopened(kind="citation", text=found[0])

    def addresses(self) -> Iterator[Unopened]:
        if written := [address for _, address in _addresses(self._prose, _ADDRESS)]:
            known = {_same_page(address) for _, address in _addresses(self._given, _ANY_ADDRESS)}
            yield from (Unopened(kind="address", text=each) for each in written if _same_page(each) not in known)

    def quotations(self) -> Iterator[Unopened]:
        for found in _QUOTATION.finditer(self._prose) if self.pointers else ():
            start, end = found.span(found.lastindex or 0)
            words, sources = self._text[start:end].strip(), self._cited_for(*found.span())
            parts = [_letters(part) for part in _OMISSION.split(_ADDRESS.sub("…", _CITATION.sub("…", words)))]
            long_enough = len("".join(parts).encode()) >= _LEAST_QUOTED_BYTES
            if sources and long_enough and not any(self._holds(source, parts) for source in sources):
                yield Unopened(kind="quotation", text=words, label=sources[0].label)

    @cached_property
    def pointers(self) -> list[tuple[int, int, list[Source]]]:
        """Each place that points to real sources."""
        pages = {_same_page(source.url): source for source in self._sources if source.url}
        found = [
            (start, end, [self._by_label[label] for label in labels if label in self._by_label])
            for start, end, labels, _ in citations(self._text)
        ] + [
            (start, start + len(address), [pages[page]])
            for start, address in _addresses(self._prose, _ADDRESS)
            if (page := _same_page(address)) in pages
        ]
        return sorted((each for each in found if each[2]), key=lambda each: each[0])

    def _pointers_in(self, start: int, end: int) -> list[tuple[int, int, list[Source]]]:
        first, last = (bisect(self.pointers, at - 1, key=lambda each: each[0]) for at in (start, end))
        return self.pointers[first:last]

    def _cited_for(self, start: int, end: int) -> list[Source]:
        """What the quotation's own sentence cites."""
        before, after = self._prose[max(0, start - _NEAR) : start], self._prose[end : end + _NEAR]
        if self._prose[start] in " >":
            # A block's source is named in the line that leads up to it, or after a dash below it.
            reach = re.search(r"(?:[^\n]*:\s*)?\Z", before), re.match(r"(?:\s*[—–][^\n]*)?", after)
            back, on = (len(each[0]) if each else 0 for each in reach)
        else:
            back = len(_SENTENCE_END.split(before)[-1])
            on = len(_SENTENCE_END.split(self._prose[end - 2] + re.sub("https?:", "://   ", after))[0])
        near = self._pointers_in(start - back, end + on)
        return [source for _, _, sources in near for source in sources]

    def _holds(self, source: Source, parts: Sequence[str]) -> bool:
        """Any part of the same document that the team got will do, since a quotation may run over a passage's end."""
        document = source.url or source.title
        if document not in self._letters:
            same = (each for each in self._sources if (each.url or each.title) == document)
            self._letters[document] = _letters(" ".join(f"{each.title} {each.text}" for each in same))
        return all(part in self._letters[document] for part in parts)


def _prose(text: str) -> str:
    """With its code blanked out, so that every position stays."""
    return _CODE.sub(lambda code: re.sub(r"[^\n]", " ", code[0]), text)


def _addresses(text: str, pattern: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    for found in pattern.finditer(text):
        address, depth = found[0], 0
        for bracket in re.finditer(r"[()]", address):
            depth += 1 if bracket[0] == "(" else -1
            if depth < 0:
                address = address[: bracket.start()]
                break
        yield found.start(), address.rstrip(".,;:!?'_\\")


def _same_page(address: str) -> str:
    host, _, path = re.sub(r"^(?:https?://)?(?:www\.)?", "", address.partition("#")[0], flags=re.I).partition("/")
    return f"{host.lower()}/{unquote(path).replace('&amp;', '&').rstrip('/')}"


def _letters(text: str) -> str:
    """Case, spacing, punctuation and a link's target do not make a quotation false."""
    return re.sub(r"\]\([^\s()]*\)|[\W_]", "", unicodedata.normalize("NFKC", text).casefold())
