"""Which cells of a table are numbers or dates, and the spreadsheet format that shows each as it was written."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥￥₹₩₪₺₽₴₫฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr|zł)"
_MINUS = r"\-−–‑"
_FIGURE = re.compile(
    rf"(?P<sign>[{_MINUS}+(]?)(?P<before>{_CURRENCY}\s?)?(?P<late_sign>[{_MINUS}(]?)"
    rf"(?P<digits>[0-9](?:[0-9.,'’\s]{{0,30}}[0-9])?)(?P<after>\s?(?:%|{_CURRENCY}))?(?P<end>\)?)"
)
_NOTATIONS = {
    mark: re.compile(rf"(0|[1-9]\d*|[1-9]\d?\d?([{other}'’\s])\d{{3}}(?:\2\d{{3}})*)(?:[{mark}](\d+))?")
    for mark, other in (".,", ",.")
}
_SCIENTIFIC = re.compile(r"-?[1-9](?:\.([0-9]{1,14}))?[eE][-+][0-9]{2}")
_DATE = re.compile(r"[0-9]{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(:\d\d)?)?")
_LIKE_A_FIGURE = re.compile(rf"(?:[\W\d]|{_CURRENCY})+")
_IN_BRACKETS = re.compile(r"\(\d+\)")
_THOUSANDS_AS_A_PRICE = re.compile(rf"\W?{_CURRENCY}\s?\W?[1-9]\d?\d?,\d{{3}}\)?")
# Barcodes, accounts and phone numbers with a country code are this long, and few amounts are.
_ID_DIGITS = 12
_EXACT_DIGITS = 15


@dataclass(frozen=True, slots=True)
class Value:
    value: Decimal | date
    format: str


type _Readings = dict[str, Value]


def values_in(columns: Sequence[Sequence[str]]) -> list[list[Value | None]]:
    """None stands for a cell that stays text. Whether 1,234 is over a thousand is told by the cells around it."""
    readings = [[_readings(cell.strip()) for cell in column] for column in columns]
    marks = [{mark for cell in column if len(cell) == 1 for mark in cell} - {""} for column in readings]
    # €1,859 is over a thousand unless the table has decimal commas, as one of petrol prices would.
    has_price = any(_THOUSANDS_AS_A_PRICE.fullmatch(cell.strip()) for column in columns for cell in column)
    of_table = set("." if has_price else "").union(*marks)
    return [_column(texts, read, own or of_table) for texts, read, own in zip(columns, readings, marks, strict=True)]


def _column(texts: Sequence[str], readings: list[_Readings], marks: set[str]) -> list[Value | None]:
    mark = min(marks) if len(marks) == 1 else ""
    values = [next(iter(cell.values())) if len(cell) == 1 else cell.get(mark) for cell in readings]
    figures = [(text.strip(), value) for text, value in zip(texts, values, strict=True) if re.search(r"\d", text)]
    # Postcodes 01067 and 10115 belong together, and a sum over half of a column would be wrong without a sign.
    is_split = not all(value for _, value in figures) and all(_LIKE_A_FIGURE.fullmatch(text) for text, _ in figures)
    # Among amounts (2) is a loss, and among its like the number of a note.
    are_notes = all(_IN_BRACKETS.fullmatch(text) for text, _ in figures)
    return [None] * len(values) if is_split or are_notes else values


def _readings(text: str) -> _Readings:
    """By the decimal mark that each assumes, which is "" if it makes no difference."""
    if found := _DATE.fullmatch(text):
        return _moment(found)
    if found := _SCIENTIFIC.fullmatch(text):
        return {"": Value(Decimal(text), f"0{_places(found[1] or '')}E+00")}
    found = _FIGURE.fullmatch(text)
    if not found or ("(" in text) != bool(found["end"]) or (found["sign"] and found["late_sign"]):
        return {}
    if found["before"] and found["after"]:
        return {}
    readings = {mark: value for mark in _NOTATIONS if (value := _number(found, mark))}
    return {"": readings["."]} if len(readings) == 2 and readings["."] == readings[","] else readings


def _moment(found: re.Match[str]) -> _Readings:
    with suppress(ValueError):
        moment = datetime.fromisoformat(found[0])
        # Spreadsheets disagree about earlier days.
        if moment >= datetime(1900, 3, 1):
            if ":" not in found[0]:
                return {"": Value(moment.date(), "yyyy-mm-dd")}
            return {"": Value(moment, "yyyy-mm-dd hh:mm:ss" if found[1] else "yyyy-mm-dd hh:mm")}
    return {}


def _number(figure: re.Match[str], mark: str) -> Value | None:
    parts = _NOTATIONS[mark].fullmatch(figure["digits"])
    if not parts:
        return None
    whole, group, places = re.sub(r"\D", "", parts[1]), parts[2] or "", parts[3] or ""
    is_amount = places or figure["before"] or figure["after"]
    number = Decimal(f"{whole}.{places}")
    if (not is_amount and _is_label(figure, whole, group)) or not _is_kept_whole(number):
        return None
    if (figure["sign"] or figure["late_sign"]) not in ("", "+"):
        number = -number
    shape = ("#,##0" if group else "0") + _places(places)
    return Value(number / 100 if "%" in figure[0] else number, _format(figure, shape))


def _is_label(figure: re.Match[str], whole: str, group: str) -> bool:
    """An id, a phone number, or an IP address."""
    if group:
        return group == " " or figure["digits"].count(".") == 3
    return len(whole) >= (7 if figure["sign"] == "+" else _ID_DIGITS)


def _is_kept_whole(number: Decimal) -> bool:
    """0.30000000000000004 was a float to begin with."""
    if len(number.as_tuple().digits) <= _EXACT_DIGITS:
        return True
    return number < 10**_ID_DIGITS and Decimal(repr(float(number))) == number


def _places(digits: str) -> str:
    return f".{'0' * len(digits)}" if digits else ""


def _format(figure: re.Match[str], shape: str) -> str:
    before, after = (f'"{unit}"' if unit else "" for unit in figure.group("before", "after"))
    plain = before + shape + ("%" if "%" in after else after)
    return {"+": f"+{plain};-{plain};{plain}", "(": f"{plain};({plain})"}.get(
        figure["sign"] or figure["late_sign"], plain
    )
