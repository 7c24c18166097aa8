"""Every address that answers GET, read from the URL configuration, so that a new page is timed without being listed."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from django.urls import URLPattern, URLResolver, get_resolver

_NOT_FOR_A_SIGNED_IN_READER = ("^static/", "setup/", "password/", "sign-in")
_QUERIES = {
    "/search/": "?q=warranty",
    "/api/v1/search": "?q=warranty",
    "/comparisons/new/": "?team={teams}",
    "/conversations/ID/earlier/": "?before=20",
    "/conversations/ID/branches/": "?left={branch}",
    "/runs/ID/fork/": "?after_seq={fork_point}",
}
_WRITTEN_AS_PATTERNS = ("/conversations/<pk>/export.md", "/conversations/<pk>/export.json")


def _routes(patterns: Sequence[URLPattern | URLResolver], prefix: str = "") -> Iterator[str]:
    for pattern in patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from _routes(pattern.url_patterns, route)
        elif not route.startswith(("^", *_NOT_FOR_A_SIGNED_IN_READER)):
            yield f"/{route}"


def addresses(ids: dict[str, Any]) -> dict[str, str]:
    """From each route's name to an address. An id of a kind that `ids` lacks is 0, which finds nothing."""
    found = {}
    for route in (*_routes(get_resolver().url_patterns), *_WRITTEN_AS_PATTERNS):
        name = re.sub(r"<[^>]+>", "ID", route)
        path = re.sub(r"([\w-]+)/<[^>]+>", lambda match: f"{match[1]}/{ids.get(match[1], 0)}", route)
        if "<" not in path:
            found[name] = path + _QUERIES.get(name, "").format(**ids)
    return found
