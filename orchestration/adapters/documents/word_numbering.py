"""The numbers of Word's clauses, headings and lists. They are not in the text: Word counts them as it draws."""

import re
from collections import defaultdict
from typing import Any

_ROMAN = {"M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40, "X": 10, "IX": 9}
_ROMAN |= {"V": 5, "IV": 4, "I": 1}
_LONGEST_STYLE_CHAIN = 20


def attribute(element: Any, name: str = "val") -> str:
    """Whichever of Word's two namespaces it is in."""
    values = () if element is None else element.items()
    return next((value for key, value in values if key.endswith(f"}}{name}")), "")


def _by(name: str, root: Any, tag: str) -> dict[str, Any]:
    return {} if root is None else {attribute(each, name): each for each in root.iterfind(f"{{*}}{tag}")}


class Numbering:
    def __init__(self, definitions: Any, styles: Any) -> None:
        self._styles = _by("styleId", styles, "style")
        self._lists = _by("numId", definitions, "num")
        self._schemes = _by("abstractNumId", definitions, "abstractNum")
        self._list_styles = {attribute(scheme.find("{*}styleLink")): key for key, scheme in self._schemes.items()}
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._restarted: set[tuple[str, int]] = set()

    def next_label(self, paragraph: Any) -> str:
        """Such as “4.2” or “(b)”, and empty for a bullet or plain text. Ask once for each paragraph, in order."""
        list_id, depth = self._setting(paragraph, "numId"), int(self._setting(paragraph, "ilvl") or 0)
        if list_id not in self._lists or self._level(list_id, depth, "numFmt") == "bullet":
            return ""
        # Lists of one scheme share their count.
        counts = self._counts[self._scheme_id(list_id)]
        counts[depth] = counts[depth] + 1 if depth in counts else self._start(list_id, depth)
        if (restart := self._override(list_id, depth, "startOverride")) and (list_id, depth) not in self._restarted:
            self._restarted.add((list_id, depth))
            counts[depth] = int(restart)
        for deeper in [level for level in counts if level > depth]:
            del counts[deeper]

        def number(placeholder: re.Match[str]) -> str:
            level = int(placeholder[1]) - 1
            count = counts.setdefault(level, self._start(list_id, level))
            return _written(count, self._level(list_id, level, "numFmt"))

        return re.sub(r"%(\d)", number, self._level(list_id, depth, "lvlText"))

    def _setting(self, paragraph: Any, name: str) -> str:
        """The paragraph's own, or else that of its style and the styles which that is based on."""
        holder, link = paragraph, "{*}pPr/{*}pStyle"
        for _ in range(_LONGEST_STYLE_CHAIN):
            if value := attribute(holder.find(f"{{*}}pPr/{{*}}numPr/{{*}}{name}")):
                return value
            holder, link = self._styles.get(attribute(holder.find(link))), "{*}basedOn"
            if holder is None:
                break
        return ""

    def _scheme_id(self, list_id: str) -> str:
        own = attribute(self._lists[list_id].find("{*}abstractNumId"))
        # A list style keeps its levels in another scheme.
        style = attribute(self._schemes[own].find("{*}numStyleLink")) if own in self._schemes else ""
        return self._list_styles.get(style, own) if style else own

    def _override(self, list_id: str, depth: int, path: str) -> str:
        override = _by("ilvl", self._lists[list_id], "lvlOverride").get(str(depth))
        return "" if override is None else attribute(override.find(f".//{{*}}{path}"))

    def _level(self, list_id: str, depth: int, name: str) -> str:
        level = _by("ilvl", self._schemes.get(self._scheme_id(list_id)), "lvl").get(str(depth))
        return self._override(list_id, depth, name) or attribute(None if level is None else level.find(f"{{*}}{name}"))

    def _start(self, list_id: str, depth: int) -> int:
        return int(self._level(list_id, depth, "start") or 1)


def _written(count: int, style: str) -> str:
    if style.endswith("Letter") and count > 0:
        text = chr(ord("A") + (count - 1) % 26) * ((count + 25) // 26)
    elif style.endswith("Roman"):
        text = ""
        for numeral, worth in _ROMAN.items():
            text, count = text + numeral * (count // worth), count % worth
    else:
        text = {"none": "", "decimalZero": f"{count:02}"}.get(style, str(count))
    return text.lower() if style.startswith("lower") else text
