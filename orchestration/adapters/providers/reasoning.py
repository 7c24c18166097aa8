"""Separates a model's private reasoning from its text while both stream."""

import re

from orchestration.engine.ports import Listener

_TAGS = tuple(f"<{slash}{name}>" for name in ("think", "thinking", "thought") for slash in ("", "/"))
_TAG = re.compile(f"({'|'.join(_TAGS)})")


class Splitter:
    """Tags inside code are text, and so is one that opens in mid-line and never closes: a reply may talk about them."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._held = ""
        self._closing_tag = ""
        self._may_be_reasoning = True
        self._backticks = 0
        self._doubtful: list[str] = []

    def reasoning(self, piece: str) -> None:
        if piece := piece if self._reasoning else piece.lstrip():
            self._may_be_reasoning = False
            self._reasoning.append(piece)
            self._listener.reasoning(piece)

    def content(self, piece: str) -> None:
        if not self._held and "<" not in piece:
            self._emit(piece)
            return
        piece, self._held = _without_partial_tag(self._held + piece)
        for part in _TAG.split(piece):
            if part not in _TAGS or not self._obey(part):
                self._emit(part)

    def finish(self) -> tuple[str, str]:
        """The text and the reasoning."""
        self._emit(self._held)
        if self._doubtful:
            self._say("".join(self._doubtful))
        self._held, self._doubtful = "", []
        return "".join(self._text), "".join(self._reasoning).rstrip()

    def _emit(self, piece: str) -> None:
        if self._doubtful:
            self._doubtful.append(piece)
        elif self._closing_tag:
            self.reasoning(piece)
        else:
            self._say(piece)

    def _say(self, piece: str) -> None:
        if piece := piece if self._text else piece.lstrip():
            self._backticks += piece.count("`")
            self._text.append(piece)
            self._listener.text(piece)

    def _obey(self, tag: str) -> bool:
        """False means that the tag is only content."""
        if self._closing_tag:
            return self._close(tag)
        before = self._text[-1][-1] if self._text else "\n"
        if not tag.startswith("</"):
            return self._open(tag, before)
        if self._text and self._may_be_reasoning and tag == "</think>" and before != "`":
            self._take_back_text()
        return not self._text

    def _open(self, tag: str, before: str) -> bool:
        self._may_be_reasoning = False
        if self._backticks % 2:
            return False
        self._closing_tag = f"</{tag[1:]}"
        self._doubtful = [] if before == "\n" else [tag]
        return True

    def _close(self, tag: str) -> bool:
        if tag != self._closing_tag:
            return False
        self.reasoning("".join(self._doubtful[1:]))
        self._closing_tag, self._doubtful = "", []
        return True

    def _take_back_text(self) -> None:
        """Some templates put the opening tag in the prompt, so only the closing one shows what the text was."""
        thought, self._text, self._backticks = "".join(self._text), [], 0
        self._listener.restart()
        self.reasoning(thought)


def _without_partial_tag(piece: str) -> tuple[str, str]:
    head, bracket, tail = piece.rpartition("<")
    end = bracket + tail
    if bracket and end not in _TAGS and any(tag.startswith(end) for tag in _TAGS):
        return head, end
    return piece, ""
