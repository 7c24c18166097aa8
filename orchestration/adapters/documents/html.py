"""HTML as Markdown: all of a saved page, or the main content of a fetched one."""

import re
from typing import Any

lazy import trafilatura
lazy from bs4 import BeautifulSoup
lazy from markdownify import MarkdownConverter

from . import markdown
from .omissions import OBJECT, RECORDING, Omissions, square_cm, styled_square_cm
from .reading import Source, Unreadable
from .text import decoded

_MAX_SPAN = 1000
_CELLS = ["td", "th"]
_STYLES = {
    "sup": re.compile(r"vertical-align\s*:\s*super"),
    "sub": re.compile(r"vertical-align\s*:\s*sub"),
    "del": re.compile(r"text-decoration[\w-]*\s*:[^;]*line-through"),
}


def main_content(data: bytes, source: Source) -> str:
    """Without menus and footers."""
    page = trafilatura.load_html(decoded(data, source.charset).text)
    title = "" if page is None else " ".join(page.findtext(".//title", "").split())
    content = trafilatura.extract(page, source.url, output_format="markdown", include_links=True, favor_recall=True)
    if not content:
        raise Unreadable("It holds no readable text. It may need JavaScript or a sign-in.")
    return f"Title: {title}\n\n{content}" if title else content


def to_markdown(source: str, omissions: Omissions) -> str:
    page = BeautifulSoup(source, "lxml")
    title = " ".join(page.head.title.get_text().split()) if page.head and page.head.title else ""
    if page.find("script"):
        omissions.remark_that("Its scripts were neither run nor read. To have its code read, name it .txt.")
    for unseen in page.select("script, style, template, head > title, xml"):
        unseen.extract()
    _spell_out_media(page, omissions)
    _spell_out_fields(page)
    _spell_out_text(page)
    converter = _Converter()
    for table in reversed(page.find_all("table")):
        converter.set_aside(table, _table(table, converter))
    return markdown.paragraphs([title and f"Title: {title}", re.sub(r"\n\s*\n", "\n\n", converter.convert(page))])


class _Converter:
    """markdownify, but for what is Markdown already, whose spacing it would change."""

    def __init__(self) -> None:
        self._library = MarkdownConverter(
            heading_style="ATX", bullets="*", escape_underscores=False, escape_asterisks=False
        )
        self._finished: dict[str, str] = {}

    def set_aside(self, element: Any, text: str) -> None:
        element.name, element.string = "div", f"\ufdd6{len(self._finished)}\ufdd7"
        self._finished[str(element.string)] = text

    def convert(self, element: Any) -> str:
        text = self._library.convert_soup(element).strip()
        return re.sub("\ufdd6\\d+\ufdd7", lambda found: self._finished.get(found[0], ""), text)


def _spell_out_media(page: Any, omissions: Omissions) -> None:
    for element in reversed(page.select("img, svg, canvas, iframe, frame, embed, object, video, audio")):
        if element.name in ("img", "svg", "canvas"):
            mark = _picture(element, omissions)
        else:
            mark = omissions.add(RECORDING if element.name in ("video", "audio") else OBJECT)
        element.replace_with(mark)


def _picture(element: Any, omissions: Omissions) -> str:
    size = square_cm(element.get("width"), element.get("height") or element.get("width"))
    size = styled_square_cm(element.get("style", "")) if size is None else size
    description = element.get("alt") or element.get_text(" ", strip=True)
    is_icon = element.name == "svg" and size is None and not description
    in_margin = element.find_parent(["header", "nav", "footer", "button"]) is not None
    return omissions.picture(size, description, decorative=is_icon or in_margin or (size is not None and size < 0.01))


def _spell_out_fields(page: Any) -> None:
    for field in page.find_all("input"):
        kind = field.get("type", "").lower()
        value = "" if kind in ("hidden", "password") else field.get("value", "")
        field.replace_with(f" {markdown.box(field.has_attr('checked')) if kind in ('checkbox', 'radio') else value} ")
    for field in page.find_all("select"):
        chosen = field.find_all("option", selected=True) or field.find_all("option", limit=1)
        field.replace_with(", ".join(option.get_text(strip=True) for option in chosen))


def _spell_out_text(page: Any) -> None:
    for formula in page.find_all("math"):
        note = formula.find("annotation", encoding="application/x-tex")
        tex = formula.get("alttext") or (note and note.get_text().strip())
        formula.replace_with(f"${tex}$" if tex else str(formula))
    for name, style in _STYLES.items():
        for span in page.find_all("span", style=style):
            span.name = name
    for element in page.find_all(["sup", "sub"]):
        effect = markdown.RAISED if element.name == "sup" else markdown.LOWERED
        element.name = "span"
        element.insert(0, effect.start)
        element.append(effect.end)
    for link in page.find_all("a", href=re.compile("^(?:#|data:|javascript:)")):
        del link["href"]
    for block in page.find_all(["header", "footer", "aside", "nav", "main", "address", "summary", "legend", "center"]):
        block.name = "div"
    for struck in page.find_all("strike"):
        struck.name = "del"


def _table(table: Any, converter: _Converter) -> str:
    """markdownify would shift the cells beside one that spans rows. Inner tables are converted first."""
    rows = [row.find_all(_CELLS, recursive=False) for row in table.find_all("tr")]
    for part in [table, *table.find_all(["tr", "thead", "tbody", "tfoot", "caption", *_CELLS])]:
        part.name = "div"
    texts = [[converter.convert(cell.extract()) for cell in cells] for cells in rows]
    only_lays_out = table.get("role") == "presentation" or len(rows) < 2 or max(map(len, rows)) < 2
    body = [text for row in texts for text in row] if only_lays_out else [markdown.table(_grid(rows, texts))]
    return markdown.paragraphs([converter.convert(table), *body])


def _grid(rows: list[list[Any]], texts: list[list[str]]) -> list[list[str]]:
    grid = []
    taken_until: dict[int, int] = {}
    for number, (cells, contents) in enumerate(zip(rows, texts, strict=True)):
        row: list[str] = []
        for cell, text in zip(cells, contents, strict=True):
            while taken_until.get(len(row), 0) > number:
                row.append("")
            for column in range(_span(cell, "colspan")):
                taken_until[len(row)] = number + _span(cell, "rowspan")
                row.append("" if column else text)
        grid.append(row)
    return [row for row in grid if row]


def _span(cell: Any, name: str) -> int:
    value = cell.get(name, "").strip()
    return min(max(int(value), 1), _MAX_SPAN) if value.isdecimal() else 1
