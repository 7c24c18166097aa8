"""Markdown from models and people, as HTML that runs nothing and loads nothing from another host."""

import re

from django.utils.safestring import SafeString, mark_safe

from orchestration.web.text_cache import TextCache
lazy from orchestration.adapters.markdown.parser import parse

lazy from . import parser


def _render(text: str) -> SafeString:
    return mark_safe(parser.html(parse(text)))


def _render_unfinished(text: str) -> tuple[str, str, str]:
    """The HTML of every block but the last, the HTML of the last, which may yet grow, and the last one's source."""
    blocks = parse(text, unfinished=True)
    starts = [index for index, token in enumerate(blocks) if token.level == 0 and token.map]
    if not starts:
        return "", "", text
    last = starts[-1]
    first_line = (blocks[last].map or [0])[0]
    source = re.split(r"\r\n?|\n", text, maxsplit=first_line)[-1] if first_line else text
    return parser.html(blocks[:last]) if last else "", parser.html(blocks[last:], growing=True), source


# A reply is shown to each viewer, again as the run's result, and at each reload.
render = TextCache(_render, characters=1_500_000)
render_unfinished = TextCache(_render_unfinished, characters=300_000)
