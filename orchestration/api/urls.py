from django.contrib.auth.decorators import login_not_required
from django.urls import URLPattern, URLResolver, path

from .v1 import api


def _with_tokens(patterns: list[URLPattern | URLResolver]) -> None:
    """These views check a token themselves, instead of a session."""
    for pattern in patterns:
        if isinstance(pattern, URLPattern):
            login_not_required(pattern.callback)
        else:
            _with_tokens(pattern.url_patterns)


urlpatterns: list[URLPattern | URLResolver] = [path("api/v1/", api.urls)]
_with_tokens(urlpatterns)
