import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "teamsite.settings")
pages = get_asgi_application()

from channels.auth import AuthMiddlewareStack  # noqa: E402
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402

from orchestration.api.gateway import Gateway  # noqa: E402
from orchestration.api.token_recheck import WhileTheTokenHolds  # noqa: E402
from orchestration.web.chat.routing import websocket_urlpatterns  # noqa: E402

from .admission import BoundedThreads  # noqa: E402
from .socket_origin import SameOriginOnly  # noqa: E402

application = ProtocolTypeRouter(
    {
        "http": WhileTheTokenHolds(Gateway(BoundedThreads(pages))),
        "websocket": SameOriginOnly(AuthMiddlewareStack(URLRouter(websocket_urlpatterns))),
    }
)
