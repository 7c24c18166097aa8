"""Text in the making, shown as Markdown at a cost linear in its length."""

import re

from orchestration.web.markdown import render_unfinished

from .outline import Patch

# Parsing the unfinished block again may cost this many characters for each one that arrives.
PARSING_ALLOWANCE = 6
# Enough for the first lines to be formatted as they come.
STARTING_ALLOWANCE = 600
# A single block longer than this is too dear to parse again, so the rest of it streams as plain text.
LONGEST_PARSED_AGAIN = 20_000

# Hebrew and Arabic letters count, since they can turn a block's direction.
_MARKUP = re.compile(r"[\n*_`#>|\]】)~\\&$\u0590-\u08ff]|^[-+\d]")
_ONLY_A_MARKER = re.compile(r"[\s\d.)+*#>|-]*")


class Draft:
    """Finished blocks are sent once. The last grows by plain text, and is parsed again when that is affordable."""

    def __init__(self, id: str, markdown: bool = True) -> None:
        self.id, self._markdown = id, markdown
        self._start_over("")

    def _start_over(self, text: str) -> None:
        self._text = text
        self._restarted = True
        self._sent = self._settled = 0
        self._allowance = STARTING_ALLOWANCE
        self._unformatted = False

    def write(self, offset: int, text: str) -> None:
        if offset < len(self._text):
            self._start_over(self._text[:offset])
        self._text += text

    @property
    def weight(self) -> int:
        """The most characters that the next patch may parse."""
        unsent = len(self._text) - self._sent
        cost = len(self._text) - self._settled
        return cost if self._markdown and unsent and self._affords(cost, unsent) else 0

    def _affords(self, cost: int, unsent: int) -> bool:
        return cost <= self._allowance + PARSING_ALLOWANCE * unsent and cost - unsent <= LONGEST_PARSED_AGAIN

    def patch(self) -> Patch | None:
        piece = self._text[self._sent :]
        if not piece and not self._restarted:
            return None
        patch: Patch = {"draft": self.id, "text": piece}
        if self._restarted:
            patch["restart"] = True
        if self._markdown:
            patch.update(self._format(piece))
        self._sent, self._restarted = len(self._text), False
        return patch

    def _format(self, piece: str) -> Patch:
        self._unformatted = self._unformatted or bool(_MARKUP.search(piece))
        cost = len(self._text) - self._settled
        parse = self._unformatted and self._affords(cost, len(piece))
        self._allowance += PARSING_ALLOWANCE * len(piece)
        if not parse:
            return {}
        self._allowance -= cost
        settled, tail, source = render_unfinished(self._text[self._settled :])
        self._settled = len(self._text) - len(source)
        trailing_space = source[len(source.rstrip()) :]
        # Until a line has its first word, even plain text can change what kind of block it is.
        self._unformatted = bool(_ONLY_A_MARKER.fullmatch(source.rpartition("\n")[2]))
        return {"settled": settled, "tail": tail, "text": "" if "\n" in trailing_space else trailing_space}
