"""Backslashes that escape nothing, and the two HTML tags without which a figure would read wrongly."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

# C:\work\.git, \\server\share and \d+\.\d+ all have a backslash before a letter, which no escape has.
_PATH = re.compile(r"(?:(?<!\S)\\)?\\[a-zA-Z](?:\\[^\s()\[\]|]|[a-zA-Z\d.+-])*")
_SCRIPT = re.compile(r"<(sub|sup)>([^<>\n]{1,100})</\1>")


def plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "path", _path)
    parser.inline.ruler.before("autolink", "script", _script)


def _path(state: StateInline, silent: bool) -> bool:
    path = _PATH.match(state.src, state.pos, state.posMax)
    if not path:
        return False
    if not silent:
        state.push("text", "", 0).content = path[0]
    state.pos = path.end()
    return True


def _script(state: StateInline, silent: bool) -> bool:
    script = _SCRIPT.match(state.src, state.pos, state.posMax)
    if not script:
        return False
    if not silent:
        limit = state.posMax
        state.push("script_open", script[1], 1)
        state.pos, state.posMax = script.span(2)
        state.md.inline.tokenize(state)
        state.push("script_close", script[1], -1)
        state.posMax = limit
    state.pos = script.end()
    return True
