"""markdown-it with our plugins, and the list of what its HTML may hold."""

from collections.abc import Sequence
from functools import cache
from html import escape

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token

from . import blocks, code, direction, emphasis, footnotes, formulas, limits, links, tables, verbatim

_OPTIONS = {"html": False, "breaks": True, "tasklists": True, "inline_definitions": True, "maxNesting": 50}
_TAGS = "br hr em strong s sub sup code thead tbody tr reply-diagram"
_BLOCK_TAGS = "p h1 h2 h3 h4 h5 h6 blockquote ul table th td"
_ATTRIBUTES = {
    **{tag: {"class", "dir"} for tag in _BLOCK_TAGS.split()},
    "a": {"href", "title"},
    "img": {"src", "alt"},
    "ol": {"start", "dir"},
    "li": {"class", "value"},
    "span": {"class"},
    "div": {"class", "dir", "tabindex", "data-copy-scope"},
    "pre": {"tabindex", "data-copy-source"},
    "button": {"type", "class", "data-copy"},
    "reply-formula": {"data-tex", "data-display"},
    "reply-note-link": {"data-from", "data-to"},
}


def parse(text: str, unfinished: bool = False) -> list[Token]:
    try:
        return _parser().parse(text, {"unfinished": unfinished})
    except limits.TooIntricate:
        return [Token("as_written", "p", 0, content=text, map=[0, text.count("\n") + 1])]


def html(tokens: Sequence[Token], growing: bool = False) -> str:
    """A block that is still growing is drawn many times, so it gets no colours and no diagram."""
    parser = _parser()
    return _cleaner().clean(parser.renderer.render(tokens, parser.options, {"growing": growing}))


@cache
def _parser() -> MarkdownIt:
    parser = links.Parser("gfm-like", _OPTIONS)
    parser.add_render_rule("as_written", lambda _, tokens, index, *__: _as_written(tokens[index].content))
    for module in (blocks, code, direction, emphasis, footnotes, formulas, links, tables, verbatim, limits):
        parser.use(module.plugin)
    return parser


def _as_written(text: str) -> str:
    return f'<p class="pre-wrap">{escape(text)}</p>'


@cache
def _cleaner() -> nh3.Cleaner:
    return nh3.Cleaner(
        tags={*_TAGS.split(), *_ATTRIBUTES},
        attributes=_ATTRIBUTES,
        url_schemes={"http", "https", "mailto"},
        link_rel="noopener noreferrer nofollow",
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )
