"""Django's requests and responses without its handler, which keeps a thread for each request until it is answered."""

from collections.abc import Awaitable, Callable
from io import BytesIO
from typing import Any

from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.http import HttpRequest, HttpResponseBase

_handler = ASGIHandler()


def request_without_body(scope: dict[str, Any]) -> HttpRequest:
    return ASGIRequest(scope, BytesIO())


async def send_response(response: HttpResponseBase, send: Callable[[Any], Awaitable[None]]) -> None:
    await _handler.send_response(response, send)
