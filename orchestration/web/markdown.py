"""Markdown from models and people, as HTML that runs nothing and loads nothing from another host."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from html import escape
from typing import TYPE_CHECKING, Any

from django.utils.safestring import SafeString, mark_safe

if TYPE_CHECKING:
    import nh3
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from pygments.lexer import Lexer

LONGEST_HIGHLIGHTED = 20_000
LONGEST_REMEMBERED = 10_000

_OWN_FILE = re.compile(r"/files/\d+/")
_TAGS = "p br hr h1 h2 h3 h4 h5 h6 blockquote ul ol li em strong s a img code pre table thead tbody tr th td"
_ATTRIBUTES = {
    "a": {"href", "title"},
    "img": {"src", "alt"},
    "ol": {"start"},
    "th": {"class"},
    "td": {"class"},
    "span": {"class"},
    "div": {"class", "tabindex", "data-copy-scope"},
    "pre": {"tabindex", "data-copy-source"},
    "button": {"type", "class", "data-copy"},
}


def render(text: str) -> SafeString:
    return _remembered(text) if len(text) <= LONGEST_REMEMBERED else _render(text)


def render_unfinished(text: str) -> tuple[str, str, str]:
    """The HTML of every block but the last, the HTML of the last, which may yet grow, and the last one's source."""
    blocks = _parser().parse(text)
    starts = [index for index, token in enumerate(blocks) if token.level == 0 and token.map]
    if not starts:
        return "", "", text
    last = starts[-1]
    first_line = (blocks[last].map or [0])[0]
    source = re.split(r"\r\n?|\n", text, maxsplit=first_line)[-1] if first_line else text
    return _html(blocks[:last]) if last else "", _html(blocks[last:], highlight=False), source


def _render(text: str) -> SafeString:
    return mark_safe(_html(_parser().parse(text)))


# A reply is shown again as the run's result, in other tabs, and at each reload.
_remembered = lru_cache(maxsize=256)(_render)


def _html(tokens: "Sequence[Token]", highlight: bool = True) -> str:
    parser = _parser()
    return _cleaner().clean(parser.renderer.render(tokens, parser.options, {"highlight": highlight}))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("gfm-like", {"html": False, "breaks": True})
    assert parser.linkify
    # Otherwise a file name such as notes.md becomes a link to another country.
    parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})
    rules = {"fence": _code, "code_block": _code, "image": _image, "th_open": _cell, "td_open": _cell}
    for name, rule in rules.items():
        parser.add_render_rule(name, rule)
    parser.add_render_rule("table_open", lambda *_: '<div class="table-wrap" tabindex="0"><table>')
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    return parser


@cache
def _cleaner() -> "nh3.Cleaner":
    import nh3

    return nh3.Cleaner(
        tags={*_TAGS.split(), *_ATTRIBUTES},
        attributes=_ATTRIBUTES,
        url_schemes={"http", "https", "mailto"},
        link_rel="noopener noreferrer nofollow",
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )


def _cell(_renderer: Any, tokens: "Sequence[Token]", index: int, *_: Any) -> str:
    """Alignment as a class, since the content security policy allows no style attribute."""
    token = tokens[index]
    alignment = str(token.attrGet("style") or "").removeprefix("text-align:")
    return f'<{token.tag} class="align-{alignment}">' if alignment else f"<{token.tag}>"


def _image(_renderer: Any, tokens: "Sequence[Token]", index: int, *_: Any) -> str:
    """Loading a remote image would tell its host whatever a model put in the address, so it becomes a link."""
    address, label = escape(str(tokens[index].attrGet("src"))), escape(tokens[index].content)
    if _OWN_FILE.fullmatch(address):
        return f'<img src="{address}" alt="{label}">'
    return f'<a href="{address}">{label or "Image"}</a>'


def _code(_renderer: Any, tokens: "Sequence[Token]", index: int, _options: Any, env: dict[str, bool]) -> str:
    code = tokens[index].content.removesuffix("\n")
    language = next(iter(tokens[index].info.split()), "")[:30]
    body = _highlighted(code, language.lower()) if env["highlight"] else escape(code)
    return (
        f'<div class="code" data-copy-scope><div class="code-head"><span>{escape(language)}</span>'
        '<button type="button" class="btn btn-ghost btn-sm" data-copy>Copy</button></div>'
        f'<pre tabindex="0" data-copy-source><code>{body}</code></pre></div>'
    )


def _highlighted(code: str, language: str) -> str:
    lexer = _lexer(language) if language and len(code) <= LONGEST_HIGHLIGHTED else None
    if lexer is None:
        return escape(code)
    return "".join(_coloured(kind, piece) for kind, piece in lexer.get_tokens(code))


def _coloured(kind: tuple[str, ...], piece: str) -> str:
    colour = next((part for part in reversed(kind) if part in _COLOURED), None)
    return f'<span class="hl-{colour.lower()}">{escape(piece)}</span>' if colour else escape(piece)


_COLOURED = {"Keyword", "String", "Number", "Comment", "Function", "Class", "Builtin", "Tag", "Inserted", "Deleted"}


@lru_cache(maxsize=64)
def _lexer(language: str) -> "Lexer | None":
    from pygments.lexers import get_all_lexers, get_lexer_by_name

    # For a name it does not know, Pygments would search every installed package for plugins.
    known = any(language in aliases for _, aliases, *_ in get_all_lexers(plugins=False))
    return get_lexer_by_name(language, stripnl=False, ensurenl=False) if known else None
