"""Rich Text Format, with tracked changes read as accepted."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .. import markdown, symbols
from ..omissions import FORM_FIELD, OBJECT, Omissions
from . import convert

type Group = list[str | Group]
"""Control words, stretches of text and inner groups."""

_TOKEN = re.compile(
    r"[{}]|(?:[^\\{}]++|\\'[0-9a-fA-F]{2}|\\u-?\d+ ?|\\[\\{}~_-])++|\\[a-zA-Z]+(?:-?\d+)? ?|\\.", re.DOTALL
)
_WORD = re.compile(r"\\(?!u-?\d)([a-zA-Z]+)(-?\d+)? ?")
_SIGN = re.compile(r"\\u(-?\d+) ?(?:\\'..|\?)?|\\'(..)|\\?([^\r\n])")
_CHARACTER = re.compile("par|tab|line|bullet|e[mn](?:dash|space)|[lr](?:dbl)?quote|chftn")
_MARGIN = re.compile("(header|footer)[lrf]?")
_SETTINGS = {"fonttbl", "colortbl", "stylesheet", "info", "listtable", "listoverridetable", "listtext", "pntext"}
_UNTOUCHED = _SETTINGS | {"fldinst", "moMath", "moMathPara", "bkmkstart", "bkmkend"}
# Each of these repeats, for older programs, what stands beside it.
_REPEATS = {"nonshppict", "nonesttables", "mmathPict", "shprslt"}
_TWIPS_PER_CM = 567


@dataclass(frozen=True)
class _Look:
    deleted: bool = False
    hidden: bool = False
    height: markdown.Effect | None = None
    font: str = ""
    in_margin: bool = False


def extract(data: bytes, omissions: Omissions) -> str:
    return _Document(_parsed(data.decode("latin-1")), omissions).text()


def _parsed(source: str) -> Group:
    stack: list[Group] = [[]]
    position = 0
    while found := _TOKEN.match(source, position):
        token, position = found[0], found.end()
        if token == "{":
            stack.append([])
            stack[-2].append(stack[-1])
        elif token == "}" and len(stack) > 2:
            stack.pop()
        elif token == "}":
            break
        elif _word(token)[0] == "bin":
            position += max(0, _word(token)[1] or 0)
        elif token.strip("\r\n"):
            stack[-1].append(token)
    return next(each for each in stack[0] if isinstance(each, list))


def _word(token: str | Group) -> tuple[str, int | None]:
    found = _WORD.fullmatch(token) if isinstance(token, str) else None
    return (found[1], int(found[2]) if found[2] else None) if found else ("", None)


def _is_text(token: str) -> bool:
    return not _WORD.fullmatch(token) and token not in ("\\*", "\\\n", "\\\r", "\\|", "\\:")


def _name(group: Group) -> str:
    return next((_word(token)[0] for token in group[:2] if token != "\\*"), "")


def _inside(group: Group, name: str) -> Iterator[Group]:
    for inner in group:
        if isinstance(inner, list):
            yield from [inner] if _name(inner) == name else _inside(inner, name)


def _values(group: Group) -> dict[str, int | None]:
    return dict(map(_word, group))


def _ascii(group: Group) -> str:
    return "".join(token for token in group if isinstance(token, str) and _is_text(token)).strip("; \r\n")


def _source(group: Group) -> str:
    """Control words get their closing space, since what follows one may have changed."""
    tokens = (_source(each) if isinstance(each, list) else each for each in group)
    return "{" + "".join(f"{token.rstrip()} " if _WORD.fullmatch(token) else token for token in tokens) + "}"


def _literal(text: str) -> str:
    units = struct.iter_unpack("<h", text.encode("utf-16-le", "replace"))
    return r"{\uc0 " + "".join(rf"\u{unit} " for (unit,) in units) + "}"


def _font_names(table: Group) -> Iterator[tuple[int | None, str]]:
    number = None
    for token in table:
        if isinstance(token, list):
            yield from _font_names(token) if token[:1] != ["\\*"] else ()
        elif _word(token)[0] == "f":
            number = _word(token)[1]
        elif _is_text(token) and (name := token.strip("; \r\n")):
            yield number, name


class _Document:
    def __init__(self, root: Group, omissions: Omissions) -> None:
        self._root, self._omissions = root, omissions
        fonts = next(_inside(root, "fonttbl"), [])
        self._fonts = dict(_font_names(fonts))
        self._preamble = [each for each in root if _word(each)[0] in ("rtf", "ansi", "mac", "ansicpg", "deff")] + [
            fonts
        ]
        self._heading_levels = {
            _values(style).get("s"): int(found[1]) - 1
            for style in next(_inside(root, "stylesheet"), [])
            if isinstance(style, list) and (found := re.fullmatch(r"heading (\d)", _ascii(style).lower()))
        }
        self._margins: dict[str, list[str]] = {"header": [], "footer": []}
        self._author = ""

    def text(self) -> str:
        body = convert.to_markdown(_source(self._spelled_out(self._root, _Look())).encode("latin-1"), "rtf")
        return markdown.with_margins(body, self._margins["header"], self._margins["footer"])

    def _text_of(self, group: Group, look: _Look) -> str:
        """What a named group, such as a comment, says."""
        content = self._spelled_out(group[2 if group[0] == "\\*" else 1 :], look)
        return convert.to_markdown(_source([*self._preamble, content]).encode("latin-1"), "rtf")

    def _spelled_out(self, group: Group, look: _Look) -> Group:
        result: Group = []
        for token in group:
            if isinstance(token, list):
                result.append(self._inner(token, look))
            elif _is_text(token):
                result.append("" if look.deleted else _with_effects(token, look))
            else:
                word, value = _word(token)
                look = self._changed(look, word, value)
                if not (look.deleted and _CHARACTER.fullmatch(word)):
                    result.append(token)
                if word == "s" and value in self._heading_levels:
                    result.append(rf"\outlinelevel{self._heading_levels[value]}")
        return result

    def _changed(self, look: _Look, word: str, value: int | None) -> _Look:
        match word:
            case "plain":
                return _Look(in_margin=look.in_margin)
            case "deleted" | "mvf":
                return replace(look, deleted=value != 0)
            case "v":
                return replace(look, hidden=value != 0)
            case "super" | "sub" | "nosupersub":
                height = {"super": markdown.RAISED, "sub": markdown.LOWERED}.get(word)
                return replace(look, height=None if value == 0 else height)
            case "up":
                # Without a number it is three points.
                return replace(look, height=markdown.RAISED if value is None or value >= markdown.LEAST_RISE else None)
            case "f":
                return replace(look, font=self._fonts.get(value, ""))
        return look

    def _inner(self, group: Group, look: _Look) -> str | Group:
        name = _name(group)
        if name in _REPEATS or (look.deleted and name in ("footnote", "field", "pict", "object")):
            return ""
        if name in ("listtext", "pntext") and not look.deleted:
            return [group, _literal(convert.LABEL(self._text_of(group, _Look()).strip("*~ \t")))]
        if name in _UNTOUCHED:
            return group
        if margin := _MARGIN.fullmatch(name):
            self._margins[margin[1]] += self._text_of(group, _Look(in_margin=True)).splitlines()
            return ""
        match name:
            case "footnote":
                return self._spelled_out(group, _Look())
            case "nesttableprops":
                # anydoc would apply an inner row's widths to the row after it.
                return [token for token in group if _word(token)[0] != "cellx"]
            case "atnauthor":
                self._author = self._text_of(group, _Look())
                return ""
            case "annotation":
                return _literal(markdown.comment(self._author, self._text_of(group, _Look())))
            case "object":
                return _literal(self._omissions.add(OBJECT))
            case "pict" | "shppict":
                return self._pictures([group], look)
            case "shp" | "shpgrp" | "do":
                return self._shape(group, look)
            case "field" if (text := self._field_text(group)) is not None:
                return _literal(text)
        return self._spelled_out(group, look)

    def _pictures(self, holder: Group, look: _Look) -> str:
        pictures = _inside(holder, "pict")
        marks = [self._omissions.picture(_square_cm(each), decorative=look.in_margin) for each in pictures]
        return _literal(" ".join(marks))

    def _shape(self, group: Group, look: _Look) -> Group:
        boxes = list(_inside(group, "shptxt")) or list(_inside(group, "dptxbxtext"))
        result: Group = [self._pictures(list(_inside(group, "sp")), look)]
        for box in boxes:
            result += [r"\line", self._spelled_out(box[1:], look)]
        return result

    def _field_text(self, field: Group) -> str | None:
        """A form's tick or choice is in the field's settings, and not in its text."""
        instruction = "".join(map(_source, _inside(field, "fldinst")))
        settings = dict(re.findall(r"\\(ffres|ffdefres)(\d+)", _source(field))) if "FORM" in instruction else {}
        # 25 stands for “as the default”.
        chosen = int(settings["ffres"] if settings.get("ffres", "25") != "25" else settings.get("ffdefres", 0))
        if "FORMCHECKBOX" in instruction:
            return markdown.box(chosen == 1) if any(_inside(field, "formfield")) else self._omissions.add(FORM_FIELD)
        if "FORMDROPDOWN" in instruction:
            return "".join(self._text_of(entry, _Look()) for entry in list(_inside(field, "ffl"))[chosen : chosen + 1])
        if sign := re.search(r'SYMBOL (\d{1,4}) \\\\f "([^"]*)"', instruction):
            return symbols.in_font(chr(int(sign[1])), sign[2])
        return None


def _with_effects(source: str, look: _Look) -> str:
    if symbols.is_symbol_font(look.font):
        signs = _SIGN.findall(source)
        text = "".join(letter or chr(int(byte, 16) if byte else int(unit) % 0x10000) for unit, byte, letter in signs)
        source = _literal(symbols.in_font(text, look.font))
    for effect in filter(None, (look.height, markdown.HIDDEN if look.hidden else None)):
        source = _literal(effect.start) + source + _literal(effect.end)
    return source


def _square_cm(picture: Group) -> float | None:
    values = _values(picture)
    width, height = (
        (values.get(f"pic{side}goal") or 0) * (values.get(f"picscale{axis}") or 100) for side, axis in ("wx", "hy")
    )
    return width * height / (100 * _TWIPS_PER_CM) ** 2 or None
