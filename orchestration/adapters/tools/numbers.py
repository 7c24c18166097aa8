"""The calculator's numbers: fractions, which are exact, with a thousand decimal places for what no fraction holds."""

import math
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal, Inexact
from fractions import Fraction
from functools import cache
from typing import Any

lazy import mpmath

from orchestration.engine.errors import ToolError

MAX_DIGITS = 1_000
MAX_BITS = math.ceil(MAX_DIGITS * math.log2(10))
_LARGEST = 10**MAX_DIGITS
_SPARE_DIGITS = 100
_NOISE = Fraction(1, 10 ** (MAX_DIGITS + _SPARE_DIGITS // 2))
_EXACT_DIGITS_SHOWN = 60
_ROUNDED_DIGITS_SHOWN = 15
_ROUNDED_PLACES_SHOWN = 6


def _check_size(number: Any) -> None:
    if abs(number) >= _LARGEST:
        raise ToolError(f"A number in it is too large: the limit is {MAX_DIGITS:,} digits.")
    if number and abs(number) * _LARGEST < 1:
        raise ToolError(f"A number in it is too close to zero: the limit is {MAX_DIGITS:,} decimal places.")


def in_range(number: Fraction) -> Fraction:
    _check_size(number)
    return number


def settled(number: Fraction | int) -> Fraction:
    """Without the error of its last places, so that log(1000, 10) is 3, and its floor is not 2."""
    number = Fraction(number)
    if number.denominator > _LARGEST:
        near = round(number, MAX_DIGITS)
        number = near if abs(number - near) < _NOISE else round(number, MAX_DIGITS + _SPARE_DIGITS)
    return in_range(number)


def read(text: str) -> Fraction:
    number = Decimal(text)
    if abs(number.adjusted()) > MAX_DIGITS:
        # Refused by its exponent alone, since 1e999999999 takes minutes to write out.
        _check_size(_precise().mpf(text))
    return in_range(Fraction(number))


@cache
def _precise() -> Any:
    context = mpmath.mp.clone()
    context.dps = MAX_DIGITS + 2 * _SPARE_DIGITS
    return context


def _as_fraction(number: Any) -> Fraction:
    if not isinstance(number, _precise().mpf) or not _precise().isfinite(number):
        raise ValueError
    return Fraction(*number.as_integer_ratio())


def irrational(name: str) -> Callable[..., Fraction]:
    """mpmath's function or constant of that name, on real numbers."""
    return lambda *numbers: _as_fraction(getattr(_precise(), name)(*map(_precise().mpf, numbers)))


def exp(number: Fraction) -> Fraction:
    result = _precise().exp(_precise().mpf(number))
    _check_size(result)
    return _as_fraction(result)


def power(base: Fraction, exponent: Fraction) -> Fraction:
    if not base:
        return Fraction(1) if not exponent else base ** (1 if exponent > 0 else -1)
    bits = max(base.numerator.bit_length(), base.denominator.bit_length())
    if exponent.is_integer() and abs(exponent) * (bits - 1) <= MAX_BITS:
        return in_range(base**exponent.numerator)
    if base < 0 and not exponent.is_integer():
        raise ValueError
    return exp(exponent * irrational("ln")(abs(base))) * (-1 if base < 0 and exponent % 2 else 1)


def written(number: Fraction) -> str:
    """In full, or else marked as rounded. The whole part and the cents are never cut."""
    whole_digits = len(str(int(abs(number))))
    exact = Context(prec=whole_digits + _EXACT_DIGITS_SHOWN)
    decimal = exact.divide(number.numerator, number.denominator)
    if not exact.flags[Inexact]:
        return _plain(decimal)
    rounded = Context(prec=max(_ROUNDED_DIGITS_SHOWN, whole_digits + _ROUNDED_PLACES_SHOWN), rounding=ROUND_HALF_UP)
    return f"{_plain(rounded.divide(number.numerator, number.denominator))} (rounded)"


def _plain(number: Decimal) -> str:
    return format(number, "f" if number.adjusted() > -_ROUNDED_DIGITS_SHOWN else "e")
