"""Putting pieces of Markdown together."""

import re

_MARKUP = re.compile(r"([\\`*\[\]<>#|~&]|(?<![^\W_])_|_(?![^\W_]))")


def as_text(text: str) -> str:
    return _MARKUP.sub(r"\\\1", " ".join(text.split()))


def fences_closed(markdown: str) -> str:
    """A reply that breaks off inside a code block must not swallow what follows it."""
    opening = ""
    for fence, rest in re.findall(r"^ {0,3}(`{3,}(?=[^`\n]*$)|~{3,})(.*)$", markdown, re.MULTILINE):
        if not opening:
            opening = fence
        elif fence.startswith(opening) and not rest.strip():
            opening = ""
    return f"{markdown.rstrip()}\n{opening}".rstrip()
