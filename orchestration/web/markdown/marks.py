"""HTML of ours that stands in a text as a numbered stand-in, which passes through Markdown and cannot be forged."""

import re
from collections.abc import Sequence

Mark = tuple[str, str]
"""Its HTML, and the same as escaped text for where HTML cannot stand, such as in a formula."""

RESERVED = "\ufdd0"
# The brackets are punctuation, so emphasis opens and closes beside a stand-in as it did beside a citation.
_STAND_IN = re.compile(f"⟦{RESERVED}([0-9]+)⟧")


class Marks(list[Mark]):
    def stand_in(self, html: str, as_text: str) -> str:
        self.append((html, as_text))
        return f"⟦{RESERVED}{len(self) - 1}⟧"


def filled_in(html: str, marks: Sequence[Mark], *, as_text: bool = False) -> str:
    return _STAND_IN.sub(lambda found: marks[int(found[1])][as_text], html) if marks else html
