"""Checking a result against the schema that its caller sent."""

import json
from contextlib import suppress
from typing import Any, NoReturn

from jsonschema import Draft202012Validator, validators

# Not `pattern` or `$ref`, with which a caller could keep the server busy or have it fetch an address.
_CHECKED = (
    *("type", "enum", "const", "anyOf", "properties", "required", "items"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
)
_Validator = validators.create({}, {keyword: Draft202012Validator.VALIDATORS[keyword] for keyword in _CHECKED})


def misfit(text: str, schema: object) -> str:
    """What is wrong with it. Empty if nothing is."""
    try:
        value = json.loads(text, parse_constant=_refuse)
    except ValueError, RecursionError:
        return "The team's result is not JSON."
    # A malformed schema can raise anything, and is no reason to withhold a result that is paid for.
    with suppress(Exception):
        for error in _Validator(json.loads(json.dumps(schema), object_hook=_without_dialect)).iter_errors(value):
            return f"The team's result does not fit the schema at {error.json_path}: {error.message[-300:]}."
    return ""


def _refuse(constant: str) -> NoReturn:
    """Python reads NaN and Infinity, but JSON has neither."""
    raise ValueError(constant)


def _without_dialect(part: dict[str, Any]) -> dict[str, Any]:
    """At a `$schema`, the library would change to its own validator, with every keyword."""
    return {key: value for key, value in part.items() if key != "$schema"}
