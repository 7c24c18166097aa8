"""A report that a member saves is read away from its conversation, so it carries its own sources and marks."""

import asyncio
import re
from collections.abc import Sequence
from itertools import pairwise

from django.conf import settings

from orchestration.adapters.markdown.writing import fences_closed
from orchestration.engine.citations import NOT_IN_SOURCE, NOT_OPENED, cited_labels, may_cite, places, unopened
from orchestration.engine.sources import Source
from orchestration.models import Run

from ..database import in_database
from .history import given_to
from .sources import reference, source_list, sources_of

REPORTS = (".docx", ".md", ".markdown")

_MARK = rf" \*\*\((?:{NOT_OPENED}|{NOT_IN_SOURCE})\)\*\*"
_ADDED = re.compile(rf"{_MARK}|\n\*\*Sources:\*\*\n\n(?:- \[S\d+\] \[.*\]\(<.*>\)$\n?)+", re.M)


def as_written(text: str) -> str:
    """Without what `with_sources` added."""
    return _ADDED.sub("", text)


async def with_sources(run: Run, text: str, before: str) -> tuple[str, int]:
    """And how many marks it got. What the file held `before` may be the user's own, and so counts as given."""
    if not await asyncio.to_thread(may_cite, written := as_written(text)):
        return written, 0
    sources = await in_database(sources_of, run.conversation_id)
    # Where nothing was looked up, an address is part of a letter or a README, and no claim to a source.
    if not (sources or cited_labels(written)):
        return text, 0
    given = [before, *await in_database(given_to, run)]
    return await asyncio.to_thread(_checked, written, sources, given, run.conversation_id)


def _checked(text: str, sources: Sequence[Source], given: Sequence[str], conversation_id: int) -> tuple[str, int]:
    marks = {end: f" **({item.mark})**" for end, item in places(text, unopened(text, sources, given))}
    cuts = pairwise([0, *sorted({*marks, len(text)})])
    marked = "".join(text[start:end] + marks.get(end, "") for start, end in cuts)
    known = {source.label: reference(source, conversation_id, settings.PUBLIC_URL) for source in sources}
    if listed := source_list({label: known[label] for label in cited_labels(text) if label in known}):
        marked = "\n\n".join([fences_closed(marked), *listed]) + "\n"
    return marked, len(marks)
