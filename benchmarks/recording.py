"""Writing figures into docs/performance.md. The plot is drawn from that page's own tables, so each stands once."""

import os
import platform
import re
from datetime import date
from html import escape

import psutil

from .environments import CHECKOUT
from .figures import Figure, table
from .suite import BESIDE_A_PEER, Suite

DOCS = CHECKOUT / "docs"
PLOT = "images/performance.svg"
_WIDTH, _LABELS, _BARS, _ROW = 820, 420, 340, 22


def record(name: str, suite: Suite, figures: list[Figure]) -> None:
    shown = figures[: suite.most_recorded]
    missed = sum(figure.verdict == "missed" for figure in figures)
    scope = f" These are the worst {len(shown)} of {len(figures)}." if len(shown) < len(figures) else ""
    caption = f"`python -m benchmarks {name}` on {date.today()}: {_machine()}.{scope} Targets missed: {missed}."
    path = DOCS / suite.page
    page = _between_markers(path.read_text(), name, f"{table(shown, suite.headings)}\n\n{caption}")
    if "<!-- plot -->" in page and (ratios := _ratios(page)):
        (DOCS / PLOT).write_text(_plot(ratios))
        page = _between_markers(page, "plot", f"![Each peer's figure divided by Teamsite's]({PLOT})")
    path.write_text(page)


def _machine() -> str:
    memory = psutil.virtual_memory().total / 2**30
    system = f"{platform.system()} on {platform.machine()}"
    return f"{os.cpu_count()} cores, {memory:.0f} GB, {system}, Python {platform.python_version()}"


def _between_markers(page: str, name: str, text: str) -> str:
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    return f"{page[: page.index(start)]}{start}\n{text}\n{page[page.index(end) :]}"


def _ratios(page: str) -> dict[str, float]:
    """Of the rows that have both a target and a peer."""
    ratios = {}
    for lines in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        headings, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines.splitlines())
        if BESIDE_A_PEER[-1] in headings:
            ratios |= {name: float(ratio[:-1]) for name, target, _, _, ratio, _ in rows if target and ratio}
    return ratios


def _plot(ratios: dict[str, float]) -> str:
    scale, height = _BARS / max(1, *ratios.values()), (len(ratios) + 3) * _ROW
    shapes = [
        f'<rect width="{_WIDTH}" height="{height}" rx="8" fill="#fff"/>',
        f'<text x="{_LABELS}" y="{_ROW}" font-weight="bold">{BESIDE_A_PEER[-1]} (the line is a tie)</text>',
    ]
    for row, (name, ratio) in enumerate(ratios.items(), start=2):
        y, length, colour = row * _ROW, ratio * scale, "#4f46e5" if ratio >= 1 else "#b91c1c"
        shapes += [
            f'<text x="{_LABELS - 8}" y="{y + 12}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{_LABELS}" y="{y}" width="{length:.1f}" height="16" rx="2" fill="{colour}"/>',
            f'<text x="{_LABELS + max(length, scale) + 6:.1f}" y="{y + 12}">{ratio:.1f}×</text>',
        ]
    shapes.append(f'<path d="M{_LABELS + scale:.1f} {2 * _ROW - 6}V{height - _ROW}" stroke="#111"/>')
    frame = (
        f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="12"'
    )
    return "\n".join([f"<svg {frame}>", *shapes, "</svg>\n"])
