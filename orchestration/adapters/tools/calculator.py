"""Arithmetic on a parsed expression. Nothing is executed, and every step is small."""

import ast
import asyncio
import math
import operator
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import InvalidOperation
from fractions import Fraction
from itertools import pairwise
from typing import Any

from pydantic import Field

from orchestration.engine.errors import ToolError

from . import numbers
from .builtin import Arguments, Builtin

MAX_EXPRESSION_CHARACTERS = 2_000
# The longest expression takes most of a second, and mpmath's context is not for two threads at once.
_thread = ThreadPoolExecutor(1, thread_name_prefix="calculator")


def _whole(number: Fraction) -> int:
    if number != int(number):
        raise ValueError
    return int(number)


def _counting(function: Callable[..., int]) -> Callable[..., int]:
    def bounded(*values: Fraction) -> int:
        if any(value > numbers.MAX_BITS for value in values):
            raise ToolError(f"{function.__name__} takes numbers up to {numbers.MAX_BITS:,}.")
        return function(*map(_whole, values))

    return bounded


def _round(number: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Halves go away from zero, as on paper and in spreadsheets."""
    scale = numbers.power(Fraction(10), Fraction(_whole(places)))
    return math.floor(abs(number) * scale + Fraction(1, 2)) / scale * (-1 if number < 0 else 1)


def _cube_root(number: Fraction) -> Fraction:
    return numbers.irrational("cbrt")(abs(number)) * (-1 if number < 0 else 1)


def _logarithm(number: Fraction, base: Fraction | None = None) -> Fraction:
    ln = numbers.irrational("ln")
    return ln(number) if base is None else ln(number) / ln(base)


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: lambda left, right: numbers.in_range(left * right),
    ast.Div: lambda left, right: numbers.in_range(left / right),
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: numbers.power,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
_IRRATIONAL = "sqrt ln sin cos tan asin acos atan atan2 degrees radians"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: numbers.irrational(name) for name in _IRRATIONAL.split()},
    "cbrt": _cube_root,
    "hypot": lambda *sides: numbers.irrational("sqrt")(sum(side**2 for side in sides)),
    "exp": numbers.exp,
    "log": _logarithm,
    "log2": lambda number: _logarithm(number, Fraction(2)),
    "log10": lambda number: _logarithm(number, Fraction(10)),
    "pow": numbers.power,
    "abs": abs,
    "round": _round,
    "floor": math.floor,
    "ceil": math.ceil,
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "sum": lambda *values: sum(values),
    "mean": lambda *values: sum(values) / len(values),
    "gcd": lambda *values: math.gcd(*map(_whole, values)),
    "factorial": _counting(math.factorial),
    "comb": _counting(math.comb),
}
_SYMBOLS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-", "π": "pi", "\n": " ", "\r": " "})
# “200 * 15% + 10” would otherwise be the remainder of 3000 divided by +10.
_PERCENTAGE = re.compile(r"[\d)]%\s*[-+]|%\s*([+*/),]|-\s|of\b|$)")
_GROUPED = re.compile(r"(?<![\d.])[1-9]\d{0,2}(?:,\d{3})+(?!\d)")
_NO_SEPARATORS = (
    "Write numbers with a decimal point and no thousands separators, as in 1234.5, and put a space after each comma "
    "between arguments."
)
_SYNTAX = f"Use numbers, + - * / // % ^, parentheses, pi, e and these functions: {', '.join(_FUNCTIONS)}."


def _value(node: ast.expr, source: bytes) -> Fraction:
    return numbers.settled(_step(node, source))


def _step(node: ast.expr, source: bytes) -> Fraction | int:
    match node:
        case ast.Constant(value=int() as number) if not isinstance(number, bool):
            return number
        case ast.Constant(value=float()):
            # From its text, since the parser's float has already lost digits.
            return numbers.read(source[node.col_offset : node.end_col_offset].decode())
        case ast.Name(id="pi" | "e" as name):
            return numbers.irrational(name)()
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand, source))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left, source), _value(right, source))
        case ast.Call(func=ast.Name(id=name), args=[ast.List(elts=given)] | given, keywords=[]) if name in _FUNCTIONS:
            _refuse_decimal_commas(given, source)
            return _FUNCTIONS[name](*(_value(each, source) for each in given))
        case ast.Tuple():
            raise ToolError(_NO_SEPARATORS)
    raise ToolError(f"It cannot work out “{ast.unparse(node)}”. {_SYNTAX}")


def _refuse_decimal_commas(arguments: Sequence[ast.expr], source: bytes) -> None:
    """In sum(1,5, 2,5), the commas with no space after them are likely to be inside the numbers."""
    gaps = [source[(left.end_col_offset or 1) - 1 : right.col_offset + 1] for left, right in pairwise(arguments)]
    if any(re.fullmatch(rb"\d,\d", gap) for gap in gaps) and any(b" " in gap for gap in gaps):
        raise ToolError(_NO_SEPARATORS)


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
    if "#" in expression:
        raise ToolError(f"It cannot work out “#”. {_SYNTAX}")
    try:
        return numbers.written(_value(ast.parse(expression, mode="eval").body, expression.encode()))
    except SyntaxError:
        raise ToolError(f"That is not an arithmetic expression. {_SYNTAX}") from None
    except ZeroDivisionError:
        raise ToolError("It divides by zero.") from None
    except InvalidOperation:
        raise ToolError("An exponent in it is too large.") from None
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
    return await asyncio.wrap_future(_thread.submit(evaluate, arguments.expression))
