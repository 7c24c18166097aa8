"""Fenced blocks: highlighted code, and the source of a diagram, which the browser draws."""

import time
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.utils import EnvType
lazy from pygments.lexer import Lexer
lazy from pygments.lexers import get_all_lexers, get_lexer_by_name

from orchestration.web.text_cache import TextCache

from .formulas import formula_html

LONGEST_HIGHLIGHTED = 20_000
HIGHLIGHTING_SECONDS = 0.1


def plugin(parser: MarkdownIt) -> None:
    parser.add_render_rule("fence", _fence)
    parser.add_render_rule("code_block", _fence)


def _fence(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: EnvType) -> str:
    code, title = tokens[index].content.removesuffix("\n"), tokens[index].info.strip()
    language = next(iter(title.lower().split()), "")[:30]
    if env["growing"]:
        return _box(title, escape(code))
    if language == "math":
        return f"<p>{formula_html(code, code, display=True)}</p>"
    if language == "mermaid":
        return f"<reply-diagram>{_box(title, escape(code))}</reply-diagram>"
    return _box(title, _highlighted_in_time(code, language, env))


def code_html(code: str, language: str) -> str:
    return _box(language, _highlighted_in_time(code, language, {}))


def _box(title: str, body: str) -> str:
    return (
        f'<div class="code" data-copy-scope><div class="code-head"><span class="grow truncate">{escape(title)}</span>'
        '<button type="button" class="btn btn-ghost btn-sm" data-copy>Copy</button></div>'
        f'<pre tabindex="0" data-copy-source><code>{body}</code></pre></div>'
    )


def _highlighted_in_time(code: str, language: str, env: EnvType) -> str:
    spent = env.get("highlighting_seconds", 0)
    if spent >= HIGHLIGHTING_SECONDS or len(code) > LONGEST_HIGHLIGHTED or not _lexer(language):
        return escape(code)
    began = time.thread_time()
    html = _highlighted(code, language)
    env["highlighting_seconds"] = spent + time.thread_time() - began
    return html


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


_highlighted = TextCache(_highlight, characters=500_000)


def _coloured(kind: tuple[str, ...], piece: str) -> str:
    colour = next((part for part in reversed(kind) if part in _COLOURED), None)
    return f'<span class="hl-{colour.lower()}">{escape(piece)}</span>' if colour else escape(piece)


_COLOURED = {"Keyword", "String", "Number", "Comment", "Function", "Class", "Builtin", "Tag", "Inserted", "Deleted"}


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    # For a name it does not know, Pygments would search every installed package for plugins.
    known = any(language in aliases for _, aliases, *_ in get_all_lexers(plugins=False))
    return get_lexer_by_name(language, stripnl=False, ensurenl=False) if known else None
