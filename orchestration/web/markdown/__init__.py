"""Markdown from models and people, as HTML that runs nothing and loads nothing from another host."""

import json
import re
from collections.abc import Callable, Sequence

from django.utils.safestring import SafeString, mark_safe

from orchestration.web.text_cache import TextCache
lazy from orchestration.adapters.markdown.parser import parse

from .files import FileLink, may_link
from .marks import Mark
lazy from . import links, parser


def render_linked(
    text: str, find: Callable[[str], FileLink | None], table_url: str = "", marks: Sequence[Mark] = ()
) -> SafeString:
    """`find` gives the file that an address means. `table_url` downloads a table, given its `number` and `kind`."""
    files = {address: find(address) for address, _ in file_targets(text)}
    return render(text, json.dumps(files), table_url, json.dumps(marks))


def file_targets(text: str) -> list[tuple[str, bool]]:
    """Each address that can only mean a file, and whether it is a picture's."""
    return json.loads(_file_targets(text)) if may_link(text) else []


def _render(text: str, found: str = "{}", table_url: str = "", marks: str = "[]") -> SafeString:
    files = {address: link and FileLink(*link) for address, link in json.loads(found).items()}
    return mark_safe(parser.html(parse(text), files=files, table_url=table_url, marks=json.loads(marks)))


def _render_unfinished(text: str) -> tuple[str, str, str]:
    """The HTML of every block but the last, the HTML of the last, which may yet grow, and the last one's source."""
    blocks = parse(text, unfinished=True)
    starts = [index for index, token in enumerate(blocks) if token.level == 0 and token.map]
    if not starts:
        return "", "", text
    last = starts[-1]
    first_line = (blocks[last].map or [0])[0]
    source = re.split(r"\r\n?|\n", text, maxsplit=first_line)[-1] if first_line else text
    settled = parser.html(blocks[:last], draft=True) if last else ""
    return settled, parser.html(blocks[last:], growing=True, draft=True), source


# A reply is shown to each viewer, again as the run's result, and at each reload.
render = TextCache(_render, characters=1_500_000)
render_unfinished = TextCache(_render_unfinished, characters=300_000)
_file_targets = TextCache(lambda text: json.dumps([*links.file_targets(parse(text))]), characters=500_000)
