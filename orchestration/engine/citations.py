"""Holding a text's citations, addresses and quotations against what the team really had. No model is asked."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from .addresses import addresses, has_address, pages_meant, pages_named, same_page
from .quotations import Quotation, has_all, letters, quotations, sentences_of
from .sources import Source
from .values import Value

NOT_OPENED = "not opened by the team"
NOT_IN_SOURCE = "quotation not in its source"

_CODE = re.compile(r"^[ \t>]*+(`{3,}+|~{3,}+)[^`\n]*+$.*?(?:^[ \t>]*+\1|\Z)|(?<!`)(`{1,2})[^`\n]++\2", re.M | re.S)
_LABEL = r"(?:[Ss]ources?:? )?\*{0,2}S\d{1,7}\*{0,2}"
_AND = r" ?(?:[,;，、；]? ?(?:and|und|et|y|&)|[,;，、；/–‑-])? ?"
_LEAD_IN = r"(?:[^\W\d]{2,12} ?[:：] ?|[Ss]ee (?:also )?)?"
_LABELS = rf" ?\^?{_LEAD_IN}(?P<labels>{_LABEL}(?:{_AND}{_LABEL}){{0,30}}+) ?"
_REMARK = r"(?:†[^\]】\n]{0,40}|[,:，：] ?(?P<remark>[^\[\]()（）【】\n]{1,80}))?"
_CITATION = re.compile(rf"(?:\\?[\[【［]|(?P<round>[(（])){_LABELS}{_REMARK}(?(round)[)）]|\\?[\]】］])")
_RANGE = re.compile(r"S(\d+)(?: ?[–‑-] ?S(\d+))?")
_LONGEST_RANGE = 20
_NUMBERS = re.compile(r"(?<![A-Za-z\d_\]\[])(?:\[[1-9]\d?\])++(?![(\[\]])")
_NUMBER = re.compile(r"\[(\d+)\]")
_ENTRY = re.compile(r"(?:^[ *-]{0,8}|[:|;] \**)(?:\[\^?(\d{1,2})\]|(\d{1,2})[.)] )(?=(.{1,500}))", re.M)
_HEADINGS = (
    "sources?|references?|bibliography|citations|works cited|further reading|quellen|literatur|références|fuentes"
    "|referencias|fontes|referências|fonti|bronnen|источники|参考文献|参考资料|来源|出典"
)
_BULLET = r" {0,3}(?:[-*+] |\d{1,3}[.)] |\[\^?\w{1,20}\]:? )"
_AUTHOR_AND_YEAR = r"(?=[^\n(]{1,150}\((?:19|20)\d\d[a-z]?\)\.)"
_LIST_OF_WORKS = re.compile(
    rf"^[#* ]{{0,9}}(?:{_HEADINGS})[*:： ]*+$(?:\s*+(?:{_BULLET}|{_AUTHOR_AND_YEAR}).+)++"
    r"|^\[\^?\w{1,20}\]:? .+",
    re.I | re.M,
)
_WORK = re.compile(
    rf"^(?:{_BULLET}|{_AUTHOR_AND_YEAR})(.*(?:(?:\(|[.,] )(?:19|20)\d\d[a-z]?(?:[).,;]|$)|\bet al\b).*)", re.M
)
# In a text whose citations are NULs. What follows a sentence after a dash, in brackets or as "Source:" belongs to it.
_SENTENCE_END = re.compile(
    r"""(?:[.!?]["”’»)*_]{0,4}+(?: ?\0)*+ (?=[*_"“]{0,3}[^\W\da-z])"""
    r"""|[。！？][」”]?\0*+(?=\w)|(?<![:：\s])(?<!:\*\*) *+\n)"""
    r"(?![\s>*_]{0,9}+(?:[—–(]|Source:|\0++\.?$))",
    re.M,
)
_NEAR = 300
_LEAST_TITLE = 12
_REST_OF_A_LINK = re.compile(r""">?(?: "[^"\n]*")?\)""")


class Citation(NamedTuple):
    start: int
    end: int
    labels: tuple[str, ...]
    certain: bool
    """Since "(S3)" and "[S3: storage]" may be anything, they are false only in a text that cites real sources."""
    remark: str
    """What else stands in its brackets, such as "page 3"."""


class Unopened(Value):
    kind: Literal["citation", "address", "reference", "quotation"]
    text: str
    """Exactly as written."""
    label: str = ""
    """The label that no tool returned, or that of the source that lacks the quotation."""

    @property
    def is_false(self) -> bool:
        """An address or a work from a model's memory may well be right."""
        return self.kind in ("citation", "quotation")

    @property
    def mark(self) -> str:
        return NOT_IN_SOURCE if self.kind == "quotation" else NOT_OPENED

    @property
    def in_words(self) -> str:
        if self.kind == "quotation":
            return f"The quotation “{self.text}” is not in the source that it cites."
        what = f"“{self.text}”" if self.kind == "reference" else f"[{self.label}]" if self.label else self.text
        return f"{what} was {NOT_OPENED}."


def citations(text: str) -> list[Citation]:
    """Outside code. Beside others in square brackets, a label that stands only in round ones is no citation."""
    if not _CITATION.search(text):
        return []
    found = [(each, _labels(each["labels"])) for each in _CITATION.finditer(_prose(text))]
    square = {label for each, labels in found if not each["round"] for label in labels}
    return [
        Citation(*each.span(), labels, not (each["round"] or each["remark"] or is_link), each["remark"] or "")
        for each, labels in found
        for is_link in [text.startswith("(http", each.end())]
        if not (is_link and each["remark"]) and not (each["round"] and square and square.isdisjoint(labels))
    ]


def _labels(written: str) -> tuple[str, ...]:
    spans = ((int(first), int(last or first)) for first, last in _RANGE.findall(written))
    numbers = (n for a, b in spans for n in (range(a, b + 1) if 0 <= b - a <= _LONGEST_RANGE else (a, b)))
    return tuple(dict.fromkeys(f"S{n}" for n in numbers))


def cited_labels(text: str) -> list[str]:
    return list(dict.fromkeys(label for citation in citations(text) for label in citation.labels))


def highest_label(texts: Iterable[str]) -> int:
    return max((int(label[1:]) for text in texts for label in cited_labels(text)), default=0)


def may_cite(text: str) -> bool:
    return any(pattern.search(text) for pattern in (_CITATION, _NUMBERS, _LIST_OF_WORKS)) or has_address(text)


def cited(text: str, sources: Sequence[Source]) -> list[Source]:
    """By label or by address, in the order of the text."""
    return list(dict.fromkeys(source for _, _, named in _Check(text, sources, ()).pointers for source in named))


def unopened(text: str, sources: Sequence[Source], given: Iterable[str]) -> list[Unopened]:
    """`given` is all that the user wrote or attached, and all that tools returned."""
    check = _Check(text, sources, given)
    found = [*check.labels(), *check.numbers(), *check.addresses(), *check.works(), *check.quotations()]
    return list(dict.fromkeys(found))


def places(text: str, items: Sequence[Unopened]) -> Iterator[tuple[int, Unopened]]:
    """Where the mark of each belongs."""
    if not (wanted := {item.text: item for item in items}):
        return iter(())
    prose = _prose(text)
    written = [
        *((found.end, text[found.start : found.end]) for found in citations(text)),
        *((_past_the_link(text, start, end), text[start:end]) for start, end in addresses(prose)),
        *((found.end(), found[0]) for found in _numbers(prose)),
        *((end, text[start:end].strip()) for start, end in _works(prose)),
        *((found.end, text[found.words].strip()) for found in quotations(prose)),
    ]
    return ((end, wanted[words]) for end, words in written if words in wanted)


class _Check:
    def __init__(self, text: str, sources: Sequence[Source], given: Iterable[str]) -> None:
        self._text, self._prose, self._sources = text, _prose(text), sources
        self._citations, self._addresses = citations(text), list(addresses(self._prose))
        self._by_label = {source.label: source for source in sources}
        self._told = given
        self._documents: dict[str, str] = {}

    def labels(self) -> Iterator[Unopened]:
        cites = any(label in self._by_label for each in self._citations for label in each.labels)
        for start, end, labels, certain, _ in self._citations:
            for label in labels:
                if (certain or cites) and label not in self._by_label and label not in self._given_labels:
                    yield Unopened(kind="citation", text=self._text[start:end], label=label)

    def numbers(self) -> Iterator[Unopened]:
        return (Unopened(kind="citation", text=each) for each in self._false_numbers)

    def addresses(self) -> Iterator[Unopened]:
        written = (self._text[start:end] for start, end in self._addresses)
        return (Unopened(kind="address", text=each) for each in written if not self._was_given(each))

    def works(self) -> Iterator[Unopened]:
        """Those in a list of references that have nothing else to be marked by."""
        for start, end in _works(self._prose):
            work, number = self._text[start:end].strip(), self._text[max(start - 5, 0) : start]
            is_judged = has_address(work) or cited_labels(work) or any(each in number for each in self._false_numbers)
            if not is_judged and not self._was_had(work):
                yield Unopened(kind="reference", text=work)

    def quotations(self) -> Iterator[Unopened]:
        for found in quotations(self._prose) if self.pointers else ():
            sources, sentences = self._cited_for(found), sentences_of(self._masked[found.words])
            documents = {self._document(source) for source in sources}
            is_there = all(any(has_all(document, [each]) for document in documents) for each in sentences)
            if sources and not is_there and not self._is_the_users(found, sentences):
                yield Unopened(kind="quotation", text=self._text[found.words].strip(), label=sources[0].label)

    @cached_property
    def pointers(self) -> list[tuple[int, int, list[Source]]]:
        """Each place that points to real sources."""
        pages = {same_page(source.url): [source] for source in self._sources if source.url}
        found = [
            (each.start, each.end, [self._by_label[label] for label in each.labels if label in self._by_label])
            for each in self._citations
        ] + [
            (start, end, next((pages[page] for page in pages_meant(self._text[start:end]) if page in pages), []))
            for start, end in self._addresses
        ]
        return sorted((each for each in found if each[2]), key=lambda each: each[0])

    @cached_property
    def _given(self) -> str:
        """What was marked before does not become true by being read back from a file, or pasted."""
        text = "\n".join([*self._told, *(source.as_read for source in self._sources)])
        return "\n".join(line for line in text.split("\n") if NOT_OPENED not in line and NOT_IN_SOURCE not in line)

    @cached_property
    def _given_labels(self) -> set[str]:
        return {label for found in _CITATION.finditer(self._given) for label in _labels(found["labels"])}

    @cached_property
    def _given_pages(self) -> set[str]:
        return pages_named(self._given) | {same_page(source.url) for source in self._sources}

    @cached_property
    def _given_letters(self) -> str:
        return letters(self._given)

    @cached_property
    def _titles(self) -> set[str]:
        titles = (letters(re.sub(r"\.\w{2,4}$", "", source.title)) for source in self._sources)
        return {title for title in titles if len(title.encode()) > 2}

    def _was_given(self, address: str) -> bool:
        return not self._given_pages.isdisjoint(pages_meant(address))

    def _was_had(self, entry: str) -> bool:
        """Whether an entry in a list of references names something that the team had. Its longest part is its title."""
        title = max(map(letters, re.split(r"""[.,] |["“”*()]| [—–-] """, entry)), key=len)
        return (
            not self._by_label.keys().isdisjoint(cited_labels(entry))
            or any(self._was_given(entry[start:end]) for start, end in addresses(entry))
            or any(map(letters(entry).__contains__, self._titles))
            or (len(title) > _LEAST_TITLE and title in self._given_letters)
        )

    @cached_property
    def _false_numbers(self) -> list[str]:
        """Beside real sources, "[2]" looks like one. It is, if a list says which, or it was copied with a passage."""
        if not self._sources:
            return []
        entries: dict[str, list[str]] = defaultdict(list)
        for found in _ENTRY.finditer(self._prose):
            entries[f"[{found[1] or found[2]}]"].append(found[3])
        used = dict.fromkeys(
            found[0]
            for found in _numbers(self._prose)
            if not re.search(r"(?:\A|\n)[ *-]*\Z", self._prose[max(found.start() - 9, 0) : found.start()])
            and not re.match(r" ?\(?\0", self._masked[found.end() : found.end() + 3])
        )
        return [
            each
            for each in used
            if not (any(map(self._was_had, entries[each])) if entries[each] else each in self._given)
        ]

    @cached_property
    def _masked(self) -> str:
        """With NULs in the place of citations and addresses."""
        masked = list(self._prose)
        for start, end in [*((each.start, each.end) for each in self._citations), *self._addresses]:
            masked[start:end] = "\0" * (end - start)
        return "".join(masked)

    @cached_property
    def _sentence_ends(self) -> list[int]:
        return [0, *(found.end() for found in _SENTENCE_END.finditer(self._masked)), len(self._text) + 1]

    def _cited_for(self, quotation: Quotation) -> list[Source]:
        """What the quotation's own sentence cites, or the line that leads up to it."""
        ends, (start, end, _) = self._sentence_ends, quotation
        reach = max(ends[bisect(ends, start) - 1], start - _NEAR), min(ends[bisect(ends, end - 1)], end + _NEAR)
        first, last = (bisect(self.pointers, at - 1, key=lambda each: each[0]) for at in reach)
        return [source for _, _, sources in self.pointers[first:last] for source in sources]

    def _is_the_users(self, quotation: Quotation, sentences: list[list[str]]) -> bool:
        """An answer may repeat what was asked, unless it puts a citation right after it."""
        is_pinned = re.search(r"\0", self._masked[quotation.start : quotation.end + 3])
        return not is_pinned and has_all(self._given_letters, sentences) and not has_all(self._document(), sentences)

    def _document(self, source: Source | None = None) -> str:
        """All that the team got of the same document, or of all documents."""
        name = (source.url or source.title) if source else "\0"
        if name not in self._documents:
            same = (each for each in self._sources if not source or (each.url or each.title) == name)
            self._documents[name] = letters("\n".join(f"{each.title}\n{each.heading}\n{each.text}" for each in same))
        return self._documents[name]


def _prose(text: str) -> str:
    """With its code blanked out, so that every position stays."""
    return _CODE.sub(lambda code: re.sub(r"[^\n]", " ", code[0]), text)


def _numbers(prose: str) -> Iterator[re.Match[str]]:
    return (each for row in _NUMBERS.finditer(prose) for each in _NUMBER.finditer(prose, *row.span()))


def _works(prose: str) -> Iterator[tuple[int, int]]:
    """The entries of lists of references, and the footnotes, that look like published works."""
    return (each.span(1) for part in _LIST_OF_WORKS.finditer(prose) for each in _WORK.finditer(prose, *part.span()))


def _past_the_link(text: str, start: int, end: int) -> int:
    if text.endswith(("](", "](<"), 0, start) and (rest := _REST_OF_A_LINK.match(text, end)):
        return rest.end()
    return end + text.startswith(">", end)
