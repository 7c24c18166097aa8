"""Decorating views that a library has put into URL patterns.

Django Ninja's decorators go round each operation, where middleware does not see their marks and a 405 passes them by.
"""

from collections.abc import Callable, Iterable
from typing import Any

from django.urls import URLPattern, URLResolver

View = Callable[..., Any]


def decorate_views(patterns: Iterable[URLPattern | URLResolver], decorator: Callable[[View], View]) -> None:
    for pattern in patterns:
        if isinstance(pattern, URLPattern):
            pattern.callback = decorator(pattern.callback)
        else:
            decorate_views(pattern.url_patterns, decorator)
