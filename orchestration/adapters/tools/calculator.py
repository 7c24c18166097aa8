"""Arithmetic on a parsed expression. Nothing is executed, and every step is small."""

import ast
import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from pydantic import Field

from orchestration.engine.errors import ToolError

from .builtin import Arguments, Builtin

MAX_EXPRESSION_CHARACTERS = 2_000
MAX_DIGITS = 1_000
_MAX_BITS = math.ceil(MAX_DIGITS * math.log2(10))
_TOO_LARGE = f"A number in it is too large: exact numbers may have {MAX_DIGITS:,} digits, and decimals reach 1e308."

Number = Fraction | float
"""Fractions keep decimal arithmetic exact, so that 0.1 + 0.2 is 0.3."""


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _power(base: Number, exponent: Number) -> Number:
    if not (isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator == 1):
        return math.pow(base, exponent)
    return base**exponent if abs(exponent) * (_bits(base) - 1) <= _MAX_BITS else math.pow(base, exponent)


def _whole(number: Number) -> int:
    if number != int(number):
        raise ValueError
    return int(number)


def _counting(function: Callable[..., int]) -> Callable[..., int]:
    def bounded(*numbers: Number) -> int:
        if any(number > _MAX_BITS for number in numbers):
            raise ToolError(f"{function.__name__} takes numbers up to {_MAX_BITS:,}.")
        return function(*map(_whole, numbers))

    return bounded


def _round(number: Number, places: Number = 0) -> Fraction:
    """Halves go away from zero, as on paper and in spreadsheets."""
    scale = Fraction(_power(Fraction(10), Fraction(_whole(places))))
    return math.floor(abs(Fraction(number)) * scale + Fraction(1, 2)) / scale * (-1 if number < 0 else 1)


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
_FROM_MATH = "sqrt cbrt exp log log2 log10 sin cos tan asin acos atan atan2 hypot degrees radians floor ceil"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in _FROM_MATH.split()},
    "ln": math.log,
    "pow": _power,
    "abs": abs,
    "round": _round,
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
    "sum": lambda *numbers: sum(numbers),
    "mean": lambda *numbers: sum(numbers) / len(numbers),
    "gcd": lambda *numbers: math.gcd(*map(_whole, numbers)),
    "factorial": _counting(math.factorial),
    "comb": _counting(math.comb),
}
_CONSTANTS = {"pi": math.pi, "e": math.e}
_SYMBOLS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-", "π": "pi", "\n": " "})
# “200 * 15% + 10” would otherwise be the remainder of 3000 divided by +10.
_PERCENTAGE = re.compile(r"[\d)]%\s*[-+]|%\s*([+*/),]|of\b|$)")
_GROUPED = re.compile(r"(?<![\d.])[1-9]\d{0,2}(?:,\d{3})+(?!\d)")
_NO_SEPARATORS = (
    "Write numbers with a decimal point and no thousands separators, as in 1234.5, and put a space after each comma "
    "between arguments."
)
_SYNTAX = f"Use numbers, + - * / // % ^, parentheses, pi, e and these functions: {', '.join(_FUNCTIONS)}."


def _bounded(number: Number | int) -> Number:
    if isinstance(number, float):
        if not math.isfinite(number):
            raise OverflowError
        return number
    exact = Fraction(number)
    return exact if _bits(exact) <= _MAX_BITS else float(exact)


def _value(node: ast.expr) -> Number:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return _bounded(Fraction(str(_bounded(number))))
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            return _bounded(_OPERATORS[type(sign)](_value(left), _value(right)))
        case ast.Call(func=ast.Name(id=name), args=[ast.List(elts=given)] | given, keywords=[]) if name in _FUNCTIONS:
            return _bounded(_FUNCTIONS[name](*map(_value, given)))
        case ast.Tuple():
            raise ToolError(_NO_SEPARATORS)
    raise ToolError(f"It cannot work out “{ast.unparse(node)}”. {_SYNTAX}")


def _written(number: Number) -> str:
    if isinstance(number, Fraction) and number.denominator == 1:
        return str(number.numerator)
    return f"{float(number):.15g}"


def _without_separators(expression: str) -> str:
    """A comma before three digits may also be a decimal comma, or stand between two arguments."""
    if not _GROUPED.search(expression):
        return expression
    if not re.search(r"\d\.\d", expression) or re.search(r"\w\s*\(", expression):
        raise ToolError(_NO_SEPARATORS)
    return _GROUPED.sub(lambda number: number[0].replace(",", ""), expression)


def evaluate(expression: str) -> str:
    if len(expression) > MAX_EXPRESSION_CHARACTERS:
        raise ToolError(f"The expression is over {MAX_EXPRESSION_CHARACTERS:,} characters. Work it out in parts.")
    expression = _without_separators(expression.translate(_SYMBOLS).strip())
    if _PERCENTAGE.search(expression):
        raise ToolError("% gives the remainder of a division. Write a percentage as a decimal: 15% is 0.15.")
    try:
        return _written(_value(ast.parse(expression, mode="eval").body))
    except SyntaxError:
        raise ToolError(f"That is not an arithmetic expression. {_SYNTAX}") from None
    except ZeroDivisionError:
        raise ToolError("It divides by zero.") from None
    except OverflowError:
        raise ToolError(_TOO_LARGE) from None
    except ValueError, TypeError:
        raise ToolError("A function or power in it is not defined for the numbers given.") from None
    except RecursionError, MemoryError:
        raise ToolError("The expression has too many steps. Work it out in parts.") from None


class Calculation(Arguments):
    expression: str = Field(description="For example: 1200 * (1 + 0.035) ^ 10")


CALCULATOR = Builtin(
    "calculator",
    "Calculator",
    "Works out arithmetic exactly, so the model need not guess.",
    f"Work out one arithmetic expression. {_SYNTAX} Angles are in radians; log is natural unless given a base.",
    Calculation,
)


async def calculate(arguments: Calculation) -> str:
    return evaluate(arguments.expression)
