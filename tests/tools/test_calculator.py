from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.adapters.tools.calculator import CALCULATOR, calculate, evaluate
from orchestration.adapters.tools.clock import CURRENT_TIME, tell_time
from orchestration.engine.errors import ToolError


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("2 + 3 * 4", "14"),
        ("0.1 + 0.2 - 0.3", "0"),
        ("1 + 2^3^2", "513"),
        ("2**100", "1267650600228229401496703205376"),
        ("1 / 3", "0.333333333333333 (rounded)"),
        ("99999999999999.99+0.02", "100000000000000.01"),
        ("0.12345678901234567890123 * 10", "1.2345678901234567890123"),
        ("99999999999999.99 + sqrt(0.0004)", "100000000000000.01"),
        ("10^20 / 3", "33333333333333333333.333333 (rounded)"),
        ("sqrt(2) + 10^30 - 10^30", "1.41421356237310 (rounded)"),
        ("round(pi * 10^20)", "314159265358979323846"),
        ("floor(log(1000, 10))", "3"),
        ("sin(pi) + cbrt(-8) + 0^0.5 + ln(e)", "-1"),
        ("1e-400 * 2", "2e-400"),
        ("(1 + 0.05 / 365)^3650", "1.64866481376547 (rounded)"),
        ("max(1,2,3)", "3"),
        ("6 × 7 − 4 ÷ 2", "40"),
        ("round(2.675, 2)", "2.68"),
        ("round(-2.5)", "-3"),
        ("sqrt(2)^2", "2"),
        ("mean([1, 2, 6])", "3"),
        ("3,917 * 64.85", "254017.45"),
        ("max(1, 200)", "200"),
        ("comb(52, 5)", "2598960"),
        ("round(1000 * (1 + 0.05 / 365)^3650, 2)", "1648.66"),
    ],
)
def test_arithmetic(expression, result):
    assert evaluate(expression) == result


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("1 / 0", "divides by zero"),
        ("9^9^9", "too large"),
        ("10^999 * 10^999", "too large"),
        ("1e999999999", "too large"),
        ("1e-999999999", "too close to zero"),
        ("exp(-5000)", "too close to zero"),
        ("0.1^600 * 0.1^600", "too close to zero"),
        ("tan(pi / 2)", "too large"),
        ("ln(0)", "not defined"),
        ("sum(1,5, 2,5)", "decimal point"),
        ("5 # 3", "cannot work out"),
        ("200 * 15 % - 10", "15% is 0.15"),
        ("round(1, 10^9)", "too large"),
        ("factorial(10^9)", "up to"),
        ("sqrt(-1)", "not defined"),
        ("1,234 + 5", "thousands separators"),
        ("sum(4,000, 2,500, 600)", "thousands separators"),
        ("max(1,200) * 0.5", "thousands separators"),
        ("20% of 50", "15% is 0.15"),
        ("200 * 15% + 10", "15% is 0.15"),
        ("two and two is", "not an arithmetic expression"),
        ("print(1)", "cannot work out"),
        ("(1).real", "cannot work out"),
        ("'a' * 3", "cannot work out"),
        ("1+" * 1000 + "1", "over 2,000 characters"),
        ("-" * 1900 + "1", "too many steps"),
    ],
    ids=lambda text: text[:20],
)
def test_what_cannot_be_worked_out_is_refused_with_the_cause(expression, cause):
    with pytest.raises(ToolError, match=cause):
        evaluate(expression)


sums = st.recursive(
    st.integers(-(10**9), 10**9).map(str),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner),
    max_leaves=10,
)


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(sums, st.integers(1, 10**9))
def test_dividing_and_multiplying_back_loses_nothing(expression, divisor):
    assert evaluate(f"{expression} / {divisor} * {divisor}") == evaluate(expression)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"0129.+-*/%^(),e\0", "round(", "comb(", "log(", "max(", "999", "[", "]"])))
def test_any_input_gives_a_short_number_or_a_refusal(pieces):
    with suppress(ToolError):
        assert len(evaluate("".join(pieces))) <= 1100


async def test_wrong_arguments_are_named():
    with pytest.raises(ToolError, match=r"formula: Extra inputs.*It takes: expression"):
        await CALCULATOR.tool(calculate).run({"formula": "1+1"})


async def test_the_clock_tells_the_time_in_a_zone():
    before = datetime.now(UTC).replace(microsecond=0)
    _, moment, _ = (await CURRENT_TIME.tool(partial(tell_time, "UTC")).run({"timezone": "Asia/Kolkata"})).split()
    assert moment.endswith("+05:30")
    assert before <= datetime.fromisoformat(moment) <= datetime.now(UTC)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "Europe", "../x"])
async def test_an_unknown_zone_is_refused(zone):
    with pytest.raises(ToolError, match="IANA name"):
        await CURRENT_TIME.tool(partial(tell_time, "UTC")).run({"timezone": zone})
