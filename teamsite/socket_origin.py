from typing import Any
from urllib.parse import urlsplit

from channels.middleware import BaseMiddleware
from channels.security.websocket import WebsocketDenier
from django.conf import settings
from django.http.request import split_domain_port, validate_host


class SameOriginOnly(BaseMiddleware):
    """Channels' own check ignores the port, so any other web app on the same machine could open a signed-in socket."""

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> Any:
        headers = {name: value.decode("latin-1").lower() for name, value in scope["headers"]}
        if _allowed(headers.get(b"host", ""), headers.get(b"origin", "")):
            return await super().__call__(scope, receive, send)
        return await WebsocketDenier.as_asgi()(scope, receive, send)


def _allowed(host: str, origin: str) -> bool:
    public = urlsplit(settings.PUBLIC_URL.lower())
    origins = (f"http://{host}", f"https://{host}", f"{public.scheme}://{public.netloc}")
    return origin in origins and validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
