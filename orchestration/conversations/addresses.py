"""An answer's links to files, for a reader who is not on its page."""

import re
from collections.abc import Sequence
from functools import cache

from orchestration.models import Attachment, Run
from orchestration.runtime.resources.links import linked_file

_CODE_SPAN = r"`[^`\n]++`"
_FENCED = r"^ *(?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+)(?s:.*?)(?:^ *(?P=fence)|\Z)"
_INLINE = r"(?<=\]\()(?:<[^<>\n]{1,500}>|(?:[^\n()<]|\([^\n()]{0,40}\)){1,500}?)(?=\)| \"[^\"\n]*+\"\)| '[^'\n]*+'\))"
_DEFINED = r"(?P<label>^ {0,3}\[[^\]\n^]{1,300}\]: )(?P<defined><[^<>\n]{1,500}>|\S++)(?= *$| [\"'])"
_CODE_OR_TARGET = re.compile(f"{_FENCED}|{_CODE_SPAN}|(?P<target>{_INLINE})|{_DEFINED}", re.MULTILINE)
_MAY_CHANGE = re.compile(r"(?:(?<=\]\()|(?<=\]: ))(?!https?:)|(?<=/files/)(?<![\w/.]/files/)")


def file_url(address: str, pk: int) -> str:
    """A browser that is signed in opens it, and so does a program with a token."""
    return f"{address}/files/{pk}/"


def with_addresses(text: str, run: Run, files: Sequence[Attachment], address: str) -> str:
    """`files` are all the conversation's."""
    file_at = cache(lambda target: linked_file(target, run, files))

    def whole(found: re.Match[str]) -> str:
        target = (found["target"] or found["defined"] or "").strip("<> ")
        file = target and file_at(target)
        return (found["label"] or "") + file_url(address, file.pk) if file else found[0]

    return _CODE_OR_TARGET.sub(whole, text)


def may_link_to_files(text: str) -> bool:
    return bool(_MAY_CHANGE.search(text))


def settled_part(draft: str) -> str:
    """As much of a text that is still being written as is sure to stay, when its links to files are settled."""
    return _MAY_CHANGE.split(draft, maxsplit=1)[0]
