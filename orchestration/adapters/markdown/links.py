"""Links to files as models write them, where CommonMark sees none: ![Sales](sales by month.png), or with file://."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

_PATH = r"(?:file:|sandbox:|attachment:)?(?:[\w/.,&'’%–— -]|\([\w -]{1,40}\)){2,255}\.[A-Za-z][A-Za-z\d]{0,4}"
_LINK = re.compile(rf'(?<!\w)(!?)\[([^\[\]\n]{{0,300}})\]\(({_PATH})(?: "[^"\n]*")?\)')


def plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.after("image", "file_link", _file_link)


def _file_link(state: StateInline, silent: bool) -> bool:
    link = _LINK.match(state.src, state.pos, state.posMax)
    if not link:
        return False
    if not silent:
        address = state.md.normalizeLink(link[3].strip())
        if link[1]:
            picture = state.push("image", "img", 0)
            picture.attrs, picture.content = {"src": address, "alt": ""}, link[2]
        else:
            limit = state.posMax
            state.push("link_open", "a", 1).attrs = {"href": address}
            state.pos, state.posMax = link.span(2)
            state.md.inline.tokenize(state)
            state.push("link_close", "a", -1)
            state.posMax = limit
    state.pos = link.end()
    return True
