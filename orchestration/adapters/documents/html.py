"""HTML as Markdown: all of a saved page, or the main content of a fetched one."""

import re
from collections import defaultdict
from typing import Any

lazy import trafilatura
lazy from bs4 import BeautifulSoup
lazy from markdownify import MarkdownConverter

from . import markdown, symbols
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
_NUMBERINGS = {"a": "lower_alpha", "A": "upper_alpha", "i": "lower_roman", "I": "upper_roman"}
_HIDDEN = re.compile(r"display\s*:\s*none")
_SYMBOL_FONT = re.compile(r"font-family\s*:[\s\"']*([\w ]+)")
_CLASS_RULE = re.compile(r"\s*\w*\.([\w-]+)\s*")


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
    _inline_classes(page)
    for unseen in page.select("script, style, template, head > title, xml"):
        unseen.extract()
    _spell_out_media(page, omissions)
    _spell_out_fields(page)
    _spell_out_styles(page)
    _spell_out_text(page)
    _number_lists(page)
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


def _inline_classes(page: Any) -> None:
    """Editors on the web export a raised or struck figure as a class."""
    rules: dict[str, str] = defaultdict(str)
    for rule in "".join(sheet.get_text() for sheet in page.find_all("style")).split("}"):
        selectors, _, style = rule.partition("{")
        if "{" not in style and any(effect.search(style) for effect in _STYLES.values()):
            for found in filter(None, map(_CLASS_RULE.fullmatch, selectors.split(","))):
                rules[found[1]] = style
    for element in page.find_all(class_=True) if rules else ():
        element["style"] = ";".join([*(rules[name] for name in element["class"]), element.get("style", "")])


def _spell_out_styles(page: Any) -> None:
    for element in page.select("[style], font[face]"):
        style = element.get("style", "")
        font = found[1] if (found := _SYMBOL_FONT.search(style)) else element.get("face", "")
        if symbols.is_symbol_font(font) and element.string:
            element.string.replace_with(symbols.in_font(element.string.replace("\xa0", " "), font))
        for name in (name for name, effect in _STYLES.items() if effect.search(style)):
            if element.name in ("span", "font") or (name == "del" and element.name in ("p", "li", *_CELLS)):
                inner = page.new_tag(name)
                inner.extend(element.contents[:])
                element.append(inner)
        if element.name == "span" and _HIDDEN.search(style):
            element.insert(0, markdown.HIDDEN.start)
            element.append(markdown.HIDDEN.end)


def _number_lists(page: Any) -> None:
    """markdownify only counts upwards in digits, and “clause (c)” would then point at nothing."""
    for listing in page.find_all("ol"):
        items = listing.find_all("li", recursive=False)
        style, step = _NUMBERINGS.get(listing.get("type"), ""), -1 if listing.has_attr("reversed") else 1
        if style or step < 0 or any(item.has_attr("value") for item in items):
            number = _whole(listing.get("start"), len(items) if step < 0 else 1) - step
            for item in items:
                number = _whole(item.get("value"), number + step)
                first = item.find(True) if not (item.find(string=True, recursive=False) or "").strip() else None
                (first if first and first.name == "p" else item).insert(0, f"{markdown.marker(style, number)} ")
                item.name = "div"
            listing.name = "div"


def _whole(text: str | None, otherwise: int) -> int:
    return int(text) if text and text.strip().isdecimal() else otherwise


def _spell_out_text(page: Any) -> None:
    for formula in page.find_all("math"):
        note = formula.find("annotation", encoding="application/x-tex")
        tex = formula.get("alttext") or (note and note.get_text().strip())
        formula.replace_with(f"${tex}$" if tex else str(formula))
    for reading in page.find_all("rt"):
        reading.string = reading.get_text() if reading.find_previous_sibling("rp") else f"({reading.get_text()})"
    for control in page.find_all(["button", "label", "textarea"]):
        control.insert_after(" ")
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
    for styled in page.find_all(["b", "strong", "i", "em", "del", "s"]):
        # Word cuts bold text even in the middle of a figure, which would put stars between its digits.
        if (before := styled.previous_sibling) is not None and before.name == styled.name:
            before.extend(styled.extract().contents[:])


def _table(table: Any, converter: _Converter) -> str:
    """markdownify would shift the cells beside one that spans rows. Inner tables are converted first."""
    rows = [[cell for cell in row.find_all(_CELLS) if cell.find_parent("tr") is row] for row in table.find_all("tr")]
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
            for column in range(span_of(cell, "colspan")):
                taken_until[len(row)] = number + span_of(cell, "rowspan")
                row.append("" if column else text)
        grid.append(row)
    return [row for row in grid if row]


def span_of(cell: Any, name: str) -> int:
    return min(max(_whole(cell.get(name), 1), 1), _MAX_SPAN)
