"""Separates a model's private reasoning from its text while both stream."""

import re

from orchestration.engine.ports import Listener

_TAGS = tuple(f"<{slash}{name}>" for name in ("think", "thinking", "thought") for slash in ("", "/"))
_TAG = re.compile(f"({'|'.join(_TAGS)})")


class Splitter:
    """An opening tag counts at the start of a line, outside code, so that a reply can still talk about tags."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._held = ""
        self._closing_tag = ""
        self._may_be_reasoning = True
        self._backticks = 0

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
        self._held = ""
        return "".join(self._text), "".join(self._reasoning).rstrip()

    def _emit(self, piece: str) -> None:
        if self._closing_tag:
            self.reasoning(piece)
        elif piece := piece if self._text else piece.lstrip():
            self._backticks += piece.count("`")
            self._text.append(piece)
            self._listener.text(piece)

    def _obey(self, tag: str) -> bool:
        if self._closing_tag:
            if tag == self._closing_tag:
                self._closing_tag = ""
            return not self._closing_tag
        before = self._text[-1][-1] if self._text else "\n"
        if not tag.startswith("</"):
            self._may_be_reasoning = False
            if before == "\n" and self._backticks % 2 == 0:
                self._closing_tag = f"</{tag[1:]}"
            return bool(self._closing_tag)
        if self._text and self._may_be_reasoning and tag == "</think>" and before != "`":
            self._take_back_text()
        return not self._text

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
