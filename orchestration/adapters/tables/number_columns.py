"""Makes a column of numbers, or says why it stays text."""

import re
import unicodedata

from . import numbers
from .draft import Draft
from .numbers import COMMA, MACROS, POINT
from .table import listed

READINGS = {POINT: "a decimal point", COMMA: "a decimal comma"}

_MOST_SCALE = 10
_TIDY_SCALES = range(7)
_DATE_NAME = re.compile(r"(?i)date|datum|fecha")


def settle(draft: Draft) -> bool:
    """False if it does not hold numbers."""
    if not any(numbers.marks_of(unicodedata.normalize("NFKC", each)) for each in draft.first):
        return False
    plain, wide = draft.counts(f"regexp_full_match(v, '{numbers.PLAIN}')", "regexp_matches(v, '[０-９]')")
    if _is_codes(draft):
        draft.note("Codes, kept as text for their leading zeros or their length.")
        return False
    if plain == draft.total:
        _convert(draft, draft.cell, "")
        # Fractions of two or four digits cannot be thousands.
        draft.proven = {READINGS[POINT]} if draft.column.type.startswith("DECIMAL") else set()
        return True
    value, cell = (numbers.narrow(each) if wide else each for each in ("v", draft.cell))
    fits = {mark: numbers.fits(value, mark) for mark in MACROS}
    counts = dict(zip(fits, draft.counts(*fits.values()), strict=True))
    best = max(counts, key=lambda mark: (READINGS[mark] in draft.known, counts[mark]))
    if draft.is_rare(max(counts.values())):
        return False
    either, is_tie = (
        f"regexp_matches({value}, '[.,]') AND {fits[POINT]} AND {fits[COMMA]}",
        counts[POINT] == counts[COMMA],
    )
    if is_tie and READINGS[best] not in draft.known and (example := draft.examples(either, 1)):
        draft.ambiguous(example, {READINGS[mark]: f"{MACROS[mark]}({draft.name})" for mark in MACROS}, fits[best])
    elif counts[best] < draft.total:
        draft.mixed(
            "numbers" if is_tie else f"numbers with {READINGS[best]}", fits[best], f"{MACROS[best]}({draft.name})"
        )
    elif len(units := _units(draft, value)) > 1:
        draft.doubt(
            f"its values have different units, as in {listed([f'“{each}”' for each in units.values()], 5)}. To total"
            f" each by itself, use {MACROS[best]}({draft.name}) and GROUP BY unit_of({draft.name})."
        )
    else:
        draft.proven = set() if is_tie else {READINGS[best]}
        _convert(draft, numbers.plain(cell, best), next(iter(units), ""))
    return True


def _is_codes(draft: Draft) -> bool:
    if any(re.search(r"[.,]\d", each) for each in draft.first):
        return False
    ((has_fractions, has_code, are_long_ids),) = draft.rows(
        f"""SELECT bool_or(regexp_matches(v, '[.,][0-9]')), bool_or(regexp_full_match(v, '''?(?:{numbers.CODE})')),
        min(strlen(v)) = max(strlen(v)) AND bool_and(regexp_full_match(v, '[0-9]{{12,}}')) FROM seen WHERE NOT gap"""
    )
    return not has_fractions and (has_code or are_long_ids)


def _units(draft: Draft, value: str) -> dict[str, str]:
    """Each with its first value. Zero needs no unit, and a currency is often written in some rows only."""
    not_zero = f"FROM seen WHERE NOT gap AND regexp_matches({value}, '[1-9]')"
    units = dict(
        draft.rows(f"SELECT {numbers.unit(value)}, arg_min(v, line) {not_zero} GROUP BY 1 ORDER BY min(line) LIMIT 5")
    )
    if any(re.fullmatch(numbers.CURRENCY, each) for each in units):
        units.pop("", None)
    return units


def _convert(draft: Draft, plain: str, unit: str) -> None:
    draft.convert("VARCHAR", plain)
    cell, is_percent = draft.cell, unit == "%"
    scale, largest = _measures(draft)
    scale += 2 * is_percent
    if scale > _MOST_SCALE or largest >= 1e24:
        kind = "DOUBLE"
    elif scale or largest >= 1e18:
        # The narrower type is faster, but leaves less room for products.
        kind = f"DECIMAL({18 if scale <= 2 and largest < 1e9 else 38},{scale})"
    else:
        kind = "BIGINT"
    draft.change(kind, f"{cell}::{kind}{' * 0.01' * is_percent}")
    draft.note("Percentages as fractions: 5% is 0.05." if is_percent else unit and f"In {unit}.")
    if _DATE_NAME.search(draft.column.name) and 20_000 < largest < 60_000 and not (scale or unit):
        draft.warn(f"These may be a spreadsheet's day numbers. For dates, use DATE '1899-12-30' + {draft.name}::INT.")


def _measures(draft: Draft) -> tuple[int, float]:
    """The digits needed after the point, and the largest value."""
    cell, number = draft.cell, f"{draft.cell}::DOUBLE"
    written = f"coalesce(strlen({cell}) - nullif(instr({cell}, '.'), 0), 0)"
    digits = f"CASE WHEN contains({cell}, 'e') OR contains({cell}, 'E') THEN 99 ELSE {written} END"
    ((scale, largest),) = draft.rows(f"SELECT max({digits}), max(abs({number})) FROM grid")
    if scale > _MOST_SCALE:
        # Programs write 0.1 + 0.2 as 0.30000000000000004, and that is still money.
        # A difference keeps the noise of its larger operands.
        noise = f"greatest(1e-14 * abs({number}), least(1e-10, 1e-8 * abs({number})))"
        tests = (f"bool_and(abs({number} - round({number}, {n})) <= {noise})" for n in _TIDY_SCALES)
        (are_enough,) = draft.rows(f"SELECT {', '.join(tests)} FROM grid")
        scale = are_enough.index(True) if any(are_enough) and largest < 1e10 else scale
    return scale, largest
