"""Which cells of a table are numbers or dates, and the spreadsheet format that shows each as it was written."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥￥₹₩₪₺₽₴₫฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr|zł)"
_FIGURE = re.compile(
    rf"(?P<sign>[-−+(]?)(?P<before>{_CURRENCY}\s?)?(?P<late_sign>[-−]?)"
    rf"(?P<digits>[0-9](?:[0-9.,'’\s]{{0,30}}[0-9])?)(?P<after>\s?(?:%|{_CURRENCY}))?(?P<end>\)?)"
)
_NOTATIONS = {
    mark: re.compile(rf"(0|[1-9]\d*|[1-9]\d?\d?([{other}'’\s])\d{{3}}(?:\2\d{{3}})*)(?:[{mark}](\d+))?")
    for mark, other in (".,", ",.")
}
_SCIENTIFIC = re.compile(r"-?[1-9](?:\.([0-9]{1,14}))?[eE][-+][0-9]{2}")
_DATE = re.compile(r"[0-9]{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(:\d\d)?)?")
_BARE_FIGURE = re.compile(r"[-−+]?\d[\d.,]*")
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
    mark = _decimal_mark(cell for column in readings for cell in column)
    return [_column(texts, read, _decimal_mark(read) or mark) for texts, read in zip(columns, readings, strict=True)]


def _column(texts: Sequence[str], readings: list[_Readings], mark: str) -> list[Value | None]:
    values = [_chosen(cell, mark) for cell in readings]
    filled = [(text.strip(), value) for text, value in zip(texts, values, strict=True) if text.strip()]
    # Postcodes 01067 and 10115 belong together, and a sum over half of a column would be wrong without a sign.
    if not all(value for _, value in filled) and all(_BARE_FIGURE.fullmatch(text) for text, _ in filled):
        return [None] * len(values)
    return values


def _decimal_mark(cells: Iterable[_Readings]) -> str:
    marks = {mark for cell in cells if len(cell) == 1 for mark in cell} - {""}
    return marks.pop() if len(marks) == 1 else ""


def _chosen(readings: _Readings, mark: str) -> Value | None:
    return next(iter(readings.values())) if len(readings) == 1 else readings.get(mark)


def _readings(text: str) -> _Readings:
    """By the decimal mark that each assumes, which is "" if it makes no difference."""
    if found := _DATE.fullmatch(text):
        return _moment(found)
    if found := _SCIENTIFIC.fullmatch(text):
        return {"": Value(Decimal(text), f"0{_places(found[1] or '')}E+00")}
    found = _FIGURE.fullmatch(text)
    if not found or (found["sign"] == "(") != bool(found["end"]) or (found["sign"] and found["late_sign"]):
        return {}
    if found["before"] and found["after"]:
        return {}
    readings = {mark: value for mark in _NOTATIONS if (value := _number(found, mark))}
    if len(readings) < 2:
        return readings
    if readings["."] == readings[","]:
        return {"": readings["."]}
    # Where commas are decimal, no price has three places and a sign in front.
    return {".": readings["."]} if found["before"] and "," in text else readings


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
    """An id, a phone number, an IP address, or the (2) of a note."""
    if group:
        return group == " " or figure["digits"].count(".") == 3
    return len(whole) >= (7 if figure["sign"] == "+" else _ID_DIGITS) or figure["sign"] == "("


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
    return {"+": f"+{plain};-{plain};{plain}", "(": f"{plain};({plain})"}.get(figure["sign"], plain)
