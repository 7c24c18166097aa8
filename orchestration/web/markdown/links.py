"""Links, images and the definitions of links. The environment's `files` says where those to files lead."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.utils import EnvType

from .files import FileLink

_ELSEWHERE = re.compile(r"https?:|ftps?:|mailto:|tel:|//|#", re.IGNORECASE)
_ADDRESSES = {"image": "src", "link_open": "href"}


def plugin(parser: MarkdownIt) -> None:
    parser.add_render_rule("link_open", _link_open)
    parser.add_render_rule("link_close", lambda _renderer, _tokens, _index, _options, env: env.pop("link_end", ""))
    parser.add_render_rule("image", _image)
    parser.add_render_rule("definition", _definition)


def file_targets(tokens: Sequence[Token]) -> Iterator[tuple[str, bool]]:
    """Each address that can only mean a file, and whether it is a picture's."""
    for token in (each for block in tokens for each in (block, *(block.children or ()))):
        if (address := _address(token)) and not _ELSEWHERE.match(address):
            yield address, token.type == "image"


def _address(token: Token) -> str:
    if token.type == "definition":
        return str(token.meta["url"])
    return str(token.attrGet(_ADDRESSES[token.type])) if token.type in _ADDRESSES else ""


def _file(token: Token, env: EnvType) -> FileLink | None:
    return env["files"].get(_address(token))


def _tags(token: Token, env: EnvType) -> tuple[str, str]:
    """While a reply is being written, nothing is known of its files, and so their links are plain text."""
    address = _address(token)
    if _ELSEWHERE.match(address):
        title = token.attrGet("title")
        return f'<a href="{escape(address)}"' + (f' title="{escape(str(title))}">' if title else ">"), "</a>"
    if file := _file(token, env):
        return f'<a href="{escape(file.url)}">', "</a>"
    return "", ' <span class="missing">(this file does not exist)</span>' if address in env["files"] else ""


def _link_open(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: EnvType) -> str:
    start, env["link_end"] = _tags(tokens[index], env)
    return start


def _image(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: EnvType) -> str:
    """Loading a remote image would tell its host whatever a model put in the address, so it becomes a link."""
    file, in_link = _file(tokens[index], env), env.get("link_end") == "</a>"
    label = escape(tokens[index].content or (file.name if file else "Image"))
    start, end = _tags(tokens[index], env)
    if file and file.is_picture:
        label = f'<img src="{escape(file.url)}" alt="{label}">'
        start, end = (f'<a href="{escape(file.url)}" data-file="{file.id}">', "</a>") if file.id else ("", "")
    return label if in_link and start else f"{start}{label}{end}"


def _definition(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: EnvType) -> str:
    """Markdown hides "[1]: https://…", but that is how models list their sources."""
    label, address, title = (escape(tokens[index].meta[name]) for name in ("label", "url", "title"))
    start, end = _tags(tokens[index], env)
    return f'<p class="footnote">[{label}] {start}{address}{end} {title}</p>'
