"""What a run cites and what its team never opened, in the same words and order wherever they are shown."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from orchestration.engine.citations import NOT_OPENED, Unopened, citations, cited_labels, places
from orchestration.engine.result import is_told_by
from orchestration.engine.sources import Source
from orchestration.models import Run, Step
from orchestration.runtime.resources.sources import Reference, reference

type Known = dict[str, tuple[int, Source]]
"""By label: the event with which a source was first returned, and the source."""


def known_sources(conversation_id: int, texts: Iterable[str]) -> Known:
    """Those of the conversation that the texts cite."""
    if not (labels := {label for text in texts for label in cited_labels(text)}):
        return {}
    steps = Step.objects.filter(run__conversation_id=conversation_id, kind="source").order_by("-seq")
    found = ((seq, Source.model_validate(result)) for seq, result in steps.values_list("seq", "result").iterator())
    return {source.label: (seq, source) for seq, source in found if source.label in labels}


def references(run: Run, address: str = "") -> list[Reference]:
    """Those that its output cites, in that order, and then the rest that its tools returned."""
    return [
        reference(_stored(each), run.conversation_id, address, number=number, cited=each["cited"])
        for number, each in enumerate(run.sources, 1)
    ]


def cited_by(run: Run, address: str = "") -> list[Reference]:
    return [each for each in references(run, address) if each.cited]


def warnings(run: Run) -> list[str]:
    """About what was not opened, unless a shortfall says the same."""
    sentences = dict.fromkeys(Unopened(**each).in_words for each in run.unopened)
    return [" ".join(sentence.split()) for sentence in sentences if not is_told_by(run.shortfalls, sentence)]


def _stored(fields: Mapping[str, Any]) -> Source:
    return Source(**{name: value for name, value in fields.items() if name != "cited"})


@dataclass
class Marker:
    """Puts a number in the place of each citation in one text of a run, and a warning after what was not opened."""

    run: Run
    known: Known
    address: str = ""
    seq: int | None = None
    """The text's event, unless it is in the result, which was checked. No later source can be what it means."""
    used: dict[str, Reference] = field(default_factory=dict, init=False)

    def marked(self, text: str, link: Callable[[Reference], str], warn: Callable[[str], str]) -> str:
        changes = [*self._citations(text, link, warn)]
        others = [each for each in self._unopened if not (each.kind == "citation" and each.label)]
        changes += [(end, end, f" {warn(item.mark)}") for end, item in places(text, others)]
        pieces, done = [], 0
        for start, end, new in sorted(changes):
            pieces += [text[done:start], new]
            done = max(done, end)
        return "".join(pieces) + text[done:]

    @property
    def _is_checked(self) -> bool:
        """A viewer's copy of a run that is at work again may hold what was found of its last output."""
        return self.run.status not in ("queued", "running")

    @cached_property
    def _unopened(self) -> list[Unopened]:
        return [Unopened(**each) for each in self.run.unopened] if self._is_checked else []

    @cached_property
    def _false(self) -> set[str]:
        return {each.label for each in self._unopened if each.kind == "citation"}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        listed = self.run.sources if self._is_checked else []
        return {each["label"]: number for number, each in enumerate(listed, 1)}

    def _citations(
        self, text: str, link: Callable[[Reference], str], warn: Callable[[str], str]
    ) -> Iterator[tuple[int, int, str]]:
        for start, end, labels, certain, remark in citations(text):
            real = [self._reference(label) for label in labels if self._was_returned(label)]
            others = [label for label in labels if not self._was_returned(label)]
            is_false = any(label in self._false or (self.seq is not None and (certain or real)) for label in others)
            if not (real or is_false):
                continue
            if real and text.startswith(own_address := f"({real[0].source.url})", end):
                end += len(own_address)
            # An address would take in what follows it.
            space = " " * bool(re.search(r"://\S*$", text[max(start - 300, 0) : start]))
            rest = f"[{', '.join(others)}]" * bool(others) + f" ({remark})" * bool(remark)
            rest += f" {warn(NOT_OPENED)}" if is_false else ""
            yield start, end, space + "".join(map(link, real)) + rest

    def _was_returned(self, label: str) -> bool:
        return (
            label in self.known and label not in self._false and (self.seq is None or self.known[label][0] <= self.seq)
        )

    def _reference(self, label: str) -> Reference:
        number = self._numbers.setdefault(label, len(self._numbers) + 1)
        found = reference(self.known[label][1], self.run.conversation_id, self.address, number=number, cited=True)
        return self.used.setdefault(label, found)
