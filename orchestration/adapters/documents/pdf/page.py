"""What one page of a PDF draws."""

import math
import re
import textwrap
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

lazy from pypdf import mult

from .. import markdown, symbols
from .strokes import Matrix, Piece, Strokes

_UNMOVED = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0]
_SQUARE_CM_PER_POINT = (2.54 / 72) ** 2
_SHOWS_TEXT = (b"Tj", b"TJ", b"'", b'"')
_PAINTS = (b"f", b"f*", b"S", b"s", b"B", b"B*", b"b", b"sh")
_MARK = re.compile(r"[\d(*†‡§+−–-][\w,*†‡§+−–() -]{0,11}|[a-z]")
_NO_LETTER = re.compile("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]|(?:/[a-z]{0,5}\\d+){5,}")
_FRACTION_BAR = "\ufddc"
_MARGIN = 0.12
_LONGEST_STAMP = 300
_CURVES_IN_A_DRAWING = 50


class Page:
    def __init__(self, page: Any) -> None:
        self.pictures: dict[object, float] = {}
        """The area of each in square centimetres, by what identifies it in the file."""
        self._box = page.mediabox
        self._frames: list[tuple[Any, Matrix]] = [(page.get("/Resources"), _UNMOVED)]
        self._pieces: list[Piece] = []
        self._strokes = Strokes()
        self._signs: dict[int, str] = {}
        self._start: Matrix | None = None
        self._rise, self._curves = 0.0, 0
        self._hides_text = False
        # The library passes over a page that needs no fonts or pictures, whatever it paints.
        self._paints = not page.get("/Resources") and bool(page.get("/Contents"))
        text = page.extract_text(
            visitor_operand_before=self._before, visitor_operand_after=self._after, visitor_text=self._written
        )
        legible = 3 * sum(map(len, _NO_LETTER.findall(text.translate(self._signs)))) <= len("".join(text.split()))
        struck, partly_struck = self._strokes.struck(self._pieces)
        self.hides_strike_out = bool(partly_struck)
        effects = _heights(self._pieces) | dict.fromkeys(struck, markdown.STRUCK) | dict(self._fractions())
        self.text = _with_effects(_spaced(text, page), self._pieces, effects).translate(self._signs) if legible else ""

    @property
    def _is_photograph(self) -> bool:
        return 2 * sum(self.pictures.values()) > abs(self._box.width * self._box.height) * _SQUARE_CM_PER_POINT

    @property
    def has_text(self) -> bool:
        """What a scanner stamps on the edge of a scan does not count."""
        is_stamp = len(self.text) < _LONGEST_STAMP and all(piece.in_margin for piece in self._pieces)
        return bool(self.text) and not (self._is_photograph and is_stamp)

    @property
    def is_blank(self) -> bool:
        return not (self.pictures or self._pieces or self._paints)

    @property
    def is_recognised(self) -> bool:
        return self._is_photograph and self._hides_text

    @property
    def has_drawing(self) -> bool:
        return self._curves >= _CURVES_IN_A_DRAWING

    def _fractions(self) -> Iterator[tuple[int, markdown.Effect]]:
        for number, (upper, lower) in enumerate(pairwise(self._pieces)):
            if self._strokes.is_fraction(upper, lower, self._pieces[max(number - 1, 0) : number + 3]):
                above, below = (("", "") if each.text.strip().isalnum() else ("(", ")") for each in (upper, lower))
                yield number, markdown.Effect(f" {above[0]}", above[1] + _FRACTION_BAR)
                yield number + 1, markdown.Effect(below[0], f"{below[1]} ")

    def _before(self, operator: bytes, operands: list[Any], placing: Matrix, text_placing: Matrix) -> None:
        resources, outer = self._frames[-1]
        if operator in _SHOWS_TEXT and self._start is None:
            self._start = mult(mult([1, 0, 0, 1, 0, self._rise], text_placing), mult(placing, outer))
        elif operator == b"Ts" and operands:
            self._rise = float(operands[0])
        elif operator == b"Tr":
            self._hides_text |= operands == [3]
        elif operator == b"INLINE IMAGE":
            self._add_picture(self, mult(placing, outer))
        elif operator == b"Do":
            self._enter(_entry(_entry(resources, "/XObject"), operands[0]) or {}, mult(placing, outer))
        elif operator in (b"m", b"l", b"re") and all(isinstance(each, int | float) for each in operands):
            self._strokes.follow(operator, operands, mult(placing, outer))
        elif operator in _PAINTS or operator == b"n":
            self._strokes.end_path(painted=operator != b"n")
        self._paints |= operator in _PAINTS
        self._curves += operator in (b"c", b"l")

    def _after(self, operator: bytes, *_: object) -> None:
        if operator == b"Do":
            self._frames.pop()

    def _enter(self, drawn: Any, placing: Matrix) -> None:
        if drawn.get("/Subtype") == "/Image":
            self._add_picture(drawn.indirect_reference.idnum, placing)
        own = [float(number) for number in _entry(drawn, "/Matrix") or _UNMOVED]
        self._frames.append((drawn.get("/Resources", self._frames[-1][0]), mult(own, placing)))

    def _add_picture(self, key: object, placing: Matrix) -> None:
        area = abs(placing[0] * placing[3] - placing[1] * placing[2]) * _SQUARE_CM_PER_POINT
        self.pictures[key] = self.pictures.get(key, 0) + area

    def _written(self, text: str, placing: Matrix, text_placing: Matrix, font: Any, font_size: float) -> None:
        for sign in re.findall("[\uf020-\uf0ff]", text):
            named = re.search(r"\b(Symbol|Wingdings)(?!\d)", str(_entry(font, "/BaseFont")))
            self._signs[ord(sign)] = symbols.in_font(sign, named[1]) if named else "\ufffd"
        if not text.strip():
            self._start = None if text else self._start
        elif self._start:
            _, _, up_x, up_y, x, y = self._start
            scale = math.hypot(up_x, up_y) or 1
            box = self._box
            across = (y - box.bottom) / box.height if abs(up_y) >= abs(up_x) else (x - box.left) / box.width
            in_margin = not _MARGIN < across < 1 - _MARGIN
            left = x if up_y > 0.9 * scale else None
            height = (x * up_x + y * up_y) / scale if left is None else y
            self._pieces.append(Piece(text, font_size * scale, height, left, in_margin))
            self._start = None


def _entry(holder: Any, key: str) -> Any:
    holder = holder.get_object() if hasattr(holder, "get_object") else holder
    return holder[key] if isinstance(holder, dict) and key in holder else None


def _spaced(text: str, page: Any) -> str:
    """In reading order, but with the rows of a table spaced as printed, or an empty cell would shift the others.

    The printed layout alone would interleave columns of prose, and it leaves out rotated text.
    """
    printed: dict[str, deque[str]] = defaultdict(deque)
    with suppress(Exception):
        for line in textwrap.dedent(page.extract_text(extraction_mode="layout")).splitlines():
            printed["".join(line.split())].append(line.rstrip())
    return "\n".join(_spaced_line(line, printed["".join(line.split())]) for line in text.strip().splitlines())


def _spaced_line(line: str, as_printed: deque[str]) -> str:
    printed = as_printed.popleft() if as_printed else ""
    return printed if "   " in printed.lstrip() else line


def _effect(piece: Piece, neighbour: Piece) -> markdown.Effect | None:
    """A short piece in smaller type, a little above or below the line of its neighbour."""
    lift = (piece.height - neighbour.height) / (neighbour.size or 1)
    if piece.size < 0.9 * neighbour.size and _MARK.fullmatch(piece.text.strip()):
        return markdown.RAISED if 0.15 < lift < 0.7 else markdown.LOWERED if -0.45 < lift < -0.05 else None
    return None


def _heights(pieces: list[Piece]) -> dict[int, markdown.Effect | None]:
    effects: dict[int, markdown.Effect | None] = {}
    for number, (first, second) in enumerate(pairwise(pieces)):
        effects[number] = effects.get(number) or _effect(first, second)
        effects[number + 1] = _effect(second, first)
    return effects


def _with_effects(text: str, pieces: list[Piece], effects: Mapping[int, markdown.Effect | None]) -> str:
    """The pieces are found in the text by their letters, since the spacing differs."""
    if not any(effects.values()):
        return text
    letters = list(text)
    places = [place for place, letter in enumerate(text) if not letter.isspace()]
    squeezed, end = "".join(text.split()), 0
    for number, piece in enumerate(pieces):
        own = "".join(piece.text.split())
        if (start := squeezed.find(own, end)) >= 0:
            end = start + len(own)
            if effect := effects.get(number):
                letters[places[start]] = effect.start + letters[places[start]]
                letters[places[end - 1]] += effect.end
    return re.sub(rf"{_FRACTION_BAR}\s*", "/", "".join(letters))
