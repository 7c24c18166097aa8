"""Summing the usage of runs or of model calls in the database."""

from collections.abc import Mapping
from typing import Any

from django.db.models import FloatField, Sum
from django.db.models.functions import Cast

from orchestration.engine.usage import Usage


def summed() -> dict[str, Sum]:
    """For `aggregate` or `annotate`; `total_usage` reads the result."""
    # As floats, since release 0.1.0 stored any count that a provider gave, and SQLite refuses a sum that overflows.
    return {f"total_{name}": Sum(Cast(name, FloatField())) for name in Usage.model_fields}


def total_usage(row: Mapping[str, Any]) -> Usage:
    totals = {name: row[f"total_{name}"] or 0 for name in Usage.model_fields}
    return Usage(**{name: total if "cost" in name else round(total) for name, total in totals.items()})
