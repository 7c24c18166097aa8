"""Citations as links, and what was not opened as warnings."""

from django.utils.html import format_html

from orchestration.conversations.sources import Marker
from orchestration.runtime.resources.sources import Reference
from orchestration.web.markdown.marks import RESERVED, Marks


def with_marks(text: str, marker: Marker) -> tuple[str, Marks]:
    marks = Marks()

    def link(to: Reference) -> str:
        html = '<a class="citation" href="{0}" title="{1}" aria-label="Source {2}: {1}">{2}</a>'
        return marks.stand_in(format_html(html, to.url, to.name, to.number), f"[{to.source.label}]")

    def warn(words: str) -> str:
        return marks.stand_in(f'<span class="unopened">({words})</span>', f"({words})")

    return marker.marked(text.replace(RESERVED, "\ufffd"), link, warn), marks
