"""Markdown's tokens as HTML, and the list of what that HTML may hold."""

from collections.abc import Mapping, Sequence
from functools import cache
from html import escape

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.utils import EnvType

from orchestration.adapters.markdown.parser import OPTIONS
from orchestration.engine.citations import citations

from . import code, footnotes, formulas, links, tables
from .files import FileLink
from .marks import Mark, filled_in

_TAGS = "br hr em strong s sub sup code thead tbody tr reply-diagram"
_BLOCK_TAGS = "p h1 h2 h3 h4 h5 h6 blockquote ul table th td"
_ATTRIBUTES = {
    **{tag: {"class", "dir"} for tag in _BLOCK_TAGS.split()},
    "a": {"href", "title", "class", "aria-label", "data-file"},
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


def html(
    tokens: Sequence[Token],
    growing: bool = False,
    files: Mapping[str, FileLink | None] = {},
    table_url: str = "",
    marks: Sequence[Mark] = (),
    draft: bool = False,
) -> str:
    """A block that is still growing is drawn many times, so it gets no colours and no diagram."""
    parser = _parser()
    env = {"growing": growing, "draft": draft, "files": files, "table_url": table_url, "marks": marks}
    return _cleaner().clean(filled_in(parser.renderer.render(tokens, parser.options, env), marks, as_text=True))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("gfm-like", OPTIONS)
    parser.add_render_rule("as_written", lambda _, tokens, index, *__: _as_written(tokens[index].content))
    parser.add_render_rule("text", lambda _, tokens, index, __, env: _text(tokens[index].content, env))
    # The library's own rule draws a form control, which would need a label.
    parser.add_render_rule("list_item_open", lambda renderer, *arguments: renderer.renderToken(*arguments))
    for module in (code, footnotes, formulas, links, tables):
        parser.use(module.plugin)
    return parser


def _text(text: str, env: EnvType) -> str:
    """In a draft, a citation has not been checked or numbered yet."""
    pieces, done = [], 0
    for found in (each for each in citations(text) if each.certain) if env["draft"] else ():
        pieces += [escape(text[done : found.start]), '<span class="citation">…</span>']
        done = found.end
    return "".join(pieces) + filled_in(escape(text[done:]), env["marks"])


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
