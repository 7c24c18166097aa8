"""markdown-it with our plugins."""

import re
from functools import cache
from typing import override

from markdown_it import MarkdownIt
from markdown_it.token import Token

from . import blocks, direction, emphasis, footnotes, formulas, limits, links, tables, verbatim

OPTIONS = {"html": False, "breaks": True, "tasklists": True, "inline_definitions": True, "maxNesting": 50}
_ADDRESS = re.compile(r"^(?:[/#]|\w+:/|mailto:|tel:)|\.[a-z]{2}|[a-z]{3}/", re.IGNORECASE)
_SITE = re.compile(r"www\.|[a-z\d.-]+\.(?:com|org|net|edu|gov|io)(?:/|$)", re.IGNORECASE)


class _Parser(MarkdownIt):
    @override
    def normalizeLink(self, url: str) -> str:
        """Without its scheme, a site's address would be taken for a file's name."""
        return super().normalizeLink(f"https://{url}" if _SITE.match(url) else url)

    @override
    def validateLink(self, url: str) -> bool:
        """[1+r](1-t) is a product, and <std::vector> is a type."""
        return bool(_ADDRESS.search(url)) and super().validateLink(url)


def parse(text: str, unfinished: bool = False, most_steps: int = limits.MOST_STEPS) -> list[Token]:
    """Text that is too intricate to read in time comes back as one token, of the type "as_written"."""
    try:
        return _parser().parse(text, {"unfinished": unfinished, "most_steps": most_steps})
    except limits.TooIntricate:
        return [Token("as_written", "p", 0, content=text, map=[0, text.count("\n") + 1])]


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("gfm-like", OPTIONS)
    # The inline rule links whatever has "://". This one would also link a file name such as notes.md, and is slow.
    parser.core.ruler.disable("linkify")
    for module in (blocks, direction, emphasis, footnotes, formulas, links, tables, verbatim, limits):
        parser.use(module.plugin)
    return parser
