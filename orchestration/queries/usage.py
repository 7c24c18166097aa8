"""Summing the usage of runs or of model calls in the database."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Sum

from orchestration.engine.usage import Usage


def summed() -> dict[str, Sum]:
    """For `aggregate` or `annotate`; `total_usage` reads the result."""
    return {f"total_{name}": Sum(name) for name in Usage.model_fields}


def total_usage(row: Mapping[str, Any]) -> Usage:
    return Usage(**{name: row[f"total_{name}"] or 0 for name in Usage.model_fields})
