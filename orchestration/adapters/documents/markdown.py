"""How every reader writes what it finds, so that a document reads alike in any format."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

SPEAKER_NOTES = "[Speaker notes]"
LEAST_RISE = 5
"""In half points. Text that is moved up by less only lines up with its neighbours."""

_TABLE = re.compile(r"(?:^\[Table in .*\]\n\n)?^\|.*\|\n\|(?: --- \|)+(?:\n\|.*\|$)*", re.MULTILINE)
_LOWERED_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ROMAN = {"M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40, "X": 10, "IX": 9}
_ROMAN |= {"V": 5, "IV": 4, "I": 1}
_NEEDS_NO_RAISING = re.compile(r"st|nd|rd|th|er|re|e|ème|[®™©°ºª*†‡]+")


@dataclass(frozen=True)
class Effect:
    """Marks text with two of Unicode's noncharacters, which pass through any parser, until `finished` spells it out."""

    start: str
    end: str

    def __call__(self, text: str) -> str:
        return text and f"{self.start}{text}{self.end}"


RAISED, LOWERED, HIDDEN = Effect("\ufdd0", "\ufdd1"), Effect("\ufdd2", "\ufdd3"), Effect("\ufdd4", "\ufdd5")
STRUCK = Effect("\ufdd8", "\ufdd9")
_SPELLINGS = {
    RAISED: lambda text: text if _NEEDS_NO_RAISING.fullmatch(text) else f"^{text}^",
    LOWERED: lambda text: text.translate(_LOWERED_DIGITS) if text.isdigit() else f"~{text}~",
    HIDDEN: lambda text: f"[Hidden: {text}]",
    STRUCK: lambda text: f"~~{text}~~",
}


def finished(text: str) -> str:
    """Without this, a footnote's mark after 556 would make it 5562."""
    for effect, spell in _SPELLINGS.items():
        joined = text.replace(effect.end + effect.start, "")
        pieces = re.split(f"{effect.start}([^{effect.start}{effect.end}]*){effect.end}", joined)
        pieces[1::2] = [within_spaces(spell(piece.strip()), piece) for piece in pieces[1::2]]
        text = "".join(pieces).replace(effect.start, "").replace(effect.end, "")
    return text


def within_spaces(text: str, original: str) -> str:
    """`text`, with the white space that surrounds `original`."""
    return original.replace(original.strip(), text, 1) if original.strip() else original


def paragraphs(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in blocks if block.strip())


def comment(author: str, text: str) -> str:
    by = f" by {author.strip()}" if author.strip() else ""
    return f" [Comment{by}: {' '.join(text.split())}]"


def box(ticked: bool) -> str:
    return "☒" if ticked else "☐"


def slide(number: int, *, hidden: bool) -> str:
    return f"[Slide {number}{' (hidden)' * hidden}]"


def chart(title: str, series: Iterable[tuple[str, Iterable[tuple[str, str]]]]) -> str:
    """Each series is its name and its labelled values. Empty if the chart keeps no figures."""
    figures = []
    for name, points in series:
        if values := "; ".join(f"{label} = {value}" if label else value for label, value in points if value):
            figures.append(f"{name}: {values}" if name else values)
    return f"[Chart{title and f' “{title}”'}, as figures. {'. '.join(figures)}]" if figures else ""


def section(title: str, lines: Iterable[str]) -> str:
    """Each different line once."""
    text = "\n".join(dict.fromkeys(filter(None, (" ".join(line.split()) for line in lines))))
    return text and f"[{title}]\n{text}"


def with_margins(body: str, headers: Iterable[str], footers: Iterable[str]) -> str:
    """Words such as “Draft” or a contract's number often stand nowhere else."""
    return paragraphs(
        [section("In the header of the pages", headers), body, section("In the footer of the pages", footers)]
    )


def table(rows: Sequence[Sequence[str]]) -> str:
    """Markdown has no table inside a table, so an inner one follows, under the label that stands in its cell."""
    inner: list[str] = []

    def cell(text: str, row: int, column: int) -> str:
        label = f"[Table in row {row}, column {column}]"
        inner.extend(paragraphs([label, found]) for found in _TABLE.findall(text))
        lines = (line.strip() for line in _TABLE.sub(label, text).splitlines())
        return "<br>".join(filter(None, lines)).replace("|", r"\|")

    if not (width := max((column for row in rows for column, text in enumerate(row, 1) if text.strip()), default=0)):
        return ""
    grid = [
        [cell(text, row, column) for column, text in enumerate(texts[:width], 1)] for row, texts in enumerate(rows, 1)
    ]
    grid.insert(1, ["---"] * width)
    return paragraphs(["\n".join(f"| {' | '.join(cells + [''] * (width - len(cells)))} |" for cells in grid), *inner])


def missing_from(text: str, lines: Iterable[str]) -> str:
    """A last net under a converter: those of a file's lines of which it has lost half the words or more."""

    def words(source: str) -> list[str]:
        return re.findall(r"[^\W\d_]+|\d+", source)

    known = {*words(text), *words(re.sub(r"[*~\[\ufdd0-\ufdd5]|\](?:\([^()\s]*\))?", "", text))}
    lost = (line for line in lines if (own := words(line)) and 2 * sum(word in known for word in own) <= len(own))
    return section("Elsewhere in the file", lost)


def marker(style: str, number: int) -> str:
    if style == "bullet":
        return "*"
    text = str(number)
    if style.endswith("alpha") and 0 < number < 4000:
        text = chr(ord("A") + (number - 1) % 26) * ((number + 25) // 26)
    elif style.endswith("roman") and 0 < number < 4000:
        text = ""
        for numeral, worth in _ROMAN.items():
            text, number = text + numeral * (number // worth), number % worth
    return f"{text.lower() if style.startswith('lower') else text}."
