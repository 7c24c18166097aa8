"""Markdown from models and people, as HTML that runs nothing and loads nothing from another host."""

import re
import time
from collections.abc import Sequence
from functools import cache, lru_cache
from html import escape
from typing import Any

from django.utils.safestring import SafeString, mark_safe
lazy import nh3
lazy from markdown_it import MarkdownIt
lazy from markdown_it.rules_core import StateCore
lazy from markdown_it.rules_inline import StateInline
lazy from markdown_it.token import Token
lazy from pygments.lexer import Lexer
lazy from pygments.lexers import get_all_lexers, get_lexer_by_name

from .remembering import Remembered

LONGEST_HIGHLIGHTED = 20_000
HIGHLIGHTING_SECONDS = 0.1
# Ordinary Markdown takes under one step a character, and a table of one-digit cells two.
STEPS_A_CHARACTER = 4
MOST_STEPS = 60_000

_OWN_FILE = re.compile(r"/files/\d+/")
_TASK_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_TAGS = "p br hr h1 h2 h3 h4 h5 h6 blockquote ul ol li em strong s a img code pre table thead tbody tr th td"
_ATTRIBUTES = {
    "a": {"href", "title"},
    "img": {"src", "alt"},
    "ol": {"start"},
    "li": {"class"},
    "th": {"class"},
    "td": {"class"},
    "span": {"class"},
    "div": {"class", "tabindex", "data-copy-scope"},
    "pre": {"tabindex", "data-copy-source"},
    "button": {"type", "class", "data-copy"},
}


class _TooIntricate(Exception):
    pass


class _Metered(list["Token"]):
    """The parser's tokens, counting its steps: a few kilobytes of brackets or table cells can take seconds."""

    def __init__(self, text: str) -> None:
        self._steps_left = min(100 + STEPS_A_CHARACTER * len(text), MOST_STEPS)

    def step(self) -> None:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise _TooIntricate

    def append(self, token: Token) -> None:
        self.step()
        super().append(token)


def _render_unfinished(text: str) -> tuple[str, str, str]:
    """The HTML of every block but the last, the HTML of the last, which may yet grow, and the last one's source."""
    try:
        blocks = _parser().parse(text)
    except _TooIntricate:
        return "", _as_written(text), text
    starts = [index for index, token in enumerate(blocks) if token.level == 0 and token.map]
    if not starts:
        return "", "", text
    last = starts[-1]
    first_line = (blocks[last].map or [0])[0]
    source = re.split(r"\r\n?|\n", text, maxsplit=first_line)[-1] if first_line else text
    return _html(blocks[:last]) if last else "", _html(blocks[last:], highlight=False), source


def _render(text: str) -> SafeString:
    try:
        return mark_safe(_html(_parser().parse(text)))
    except _TooIntricate:
        return mark_safe(_as_written(text))


def _as_written(text: str) -> str:
    return f'<p class="pre-wrap">{escape(text)}</p>'


# A reply is shown to each viewer, again as the run's result, and at each reload.
render = Remembered(_render, characters=1_500_000)
render_unfinished = Remembered(_render_unfinished, characters=300_000)


def _html(tokens: Sequence[Token], highlight: bool = True) -> str:
    parser = _parser()
    env = {"highlighting_seconds": HIGHLIGHTING_SECONDS if highlight else 0}
    return _cleaner().clean(parser.renderer.render(tokens, parser.options, env))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("gfm-like", {"html": False, "breaks": True})
    # The inline rule links whatever has "://". This one would also link a file name such as notes.md, and is slow.
    parser.core.ruler.disable("linkify")
    parser.core.ruler.before("block", "meter", _start_metering)
    parser.inline.ruler.before("text", "meter", _count_step)
    rules = {"fence": _code, "code_block": _code, "image": _image, "th_open": _cell, "td_open": _cell}
    for name, rule in rules.items():
        parser.add_render_rule(name, rule)
    parser.add_render_rule("list_item_open", _item)
    parser.add_render_rule("table_open", lambda *_: '<div class="table-wrap" tabindex="0"><table>')
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    return parser


def _start_metering(state: StateCore) -> None:
    state.tokens = state.env["meter"] = _Metered(state.src)


def _count_step(state: StateInline, _silent: bool) -> bool:
    state.env["meter"].step()
    return False


@cache
def _cleaner() -> nh3.Cleaner:
    return nh3.Cleaner(
        tags={*_TAGS.split(), *_ATTRIBUTES},
        attributes=_ATTRIBUTES,
        url_schemes={"http", "https", "mailto"},
        link_rel="noopener noreferrer nofollow",
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )


def _cell(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Alignment as a class, since the content security policy allows no style attribute."""
    token = tokens[index]
    alignment = str(token.attrGet("style") or "").removeprefix("text-align:")
    return f'<{token.tag} class="align-{alignment}">' if alignment else f"<{token.tag}>"


def _item(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    words = tokens[index + 2].children if tokens[index + 1].type == "paragraph_open" else None
    if words and words[0].type == "text" and (box := _TASK_BOXES.get(words[0].content[:4])):
        words[0].content = box + words[0].content[4:]
        return '<li class="task">'
    return "<li>"


def _image(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Loading a remote image would tell its host whatever a model put in the address, so it becomes a link."""
    address, label = escape(str(tokens[index].attrGet("src"))), escape(tokens[index].content)
    if _OWN_FILE.fullmatch(address):
        return f'<img src="{address}" alt="{label}">'
    return f'<a href="{address}">{label or "Image"}</a>'


def _code(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: dict[str, float]) -> str:
    code = tokens[index].content.removesuffix("\n")
    language = next(iter(tokens[index].info.split()), "")[:30]
    body = escape(code)
    if env["highlighting_seconds"] > 0 and len(code) <= LONGEST_HIGHLIGHTED and _lexer(language.lower()):
        began = time.thread_time()
        body = _highlighted(code, language.lower())
        env["highlighting_seconds"] -= time.thread_time() - began
    return (
        f'<div class="code" data-copy-scope><div class="code-head"><span>{escape(language)}</span>'
        '<button type="button" class="btn btn-ghost btn-sm" data-copy>Copy</button></div>'
        f'<pre tabindex="0" data-copy-source><code>{body}</code></pre></div>'
    )


def _highlight(code: str, language: str) -> str:
    """Some lexers are quadratic on odd input, so once the time is spent the rest of the code stays plain."""
    lexer = _lexer(language)
    assert lexer
    deadline, done, html = time.thread_time() + HIGHLIGHTING_SECONDS, 0, []
    for kind, piece in lexer.get_tokens(code):
        html.append(_coloured(kind, piece))
        done += len(piece)
        if time.thread_time() > deadline:
            return "".join(html) + escape(code[done:])
    return "".join(html)


_highlighted = Remembered(_highlight, characters=500_000)


def _coloured(kind: tuple[str, ...], piece: str) -> str:
    colour = next((part for part in reversed(kind) if part in _COLOURED), None)
    return f'<span class="hl-{colour.lower()}">{escape(piece)}</span>' if colour else escape(piece)


_COLOURED = {"Keyword", "String", "Number", "Comment", "Function", "Class", "Builtin", "Tag", "Inserted", "Deleted"}


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    # For a name it does not know, Pygments would search every installed package for plugins.
    known = any(language in aliases for _, aliases, *_ in get_all_lexers(plugins=False))
    return get_lexer_by_name(language, stripnl=False, ensurenl=False) if known else None
