"""The links under a table that download it."""

from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.utils import EnvType

_KINDS = {"xlsx": "Excel", "csv": "CSV"}


def plugin(parser: MarkdownIt) -> None:
    parser.add_render_rule("table_frame_close", _frame_close)


def _frame_close(_renderer: Any, _tokens: Sequence[Token], _index: int, _options: Any, env: EnvType) -> str:
    if not env["table_url"]:
        return "</div>\n"
    number = env["tables"] = env.get("tables", 0) + 1
    links = (
        f'<a class="btn btn-ghost btn-sm" href="{env["table_url"].format(number=number, kind=kind)}"'
        f' aria-label="Download table {number} as {label}">{label}</a>'
        for kind, label in _KINDS.items()
    )
    return f'</div><div class="table-tools">{"".join(links)}</div>\n'
