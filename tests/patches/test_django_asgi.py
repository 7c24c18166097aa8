import asyncio
import threading

from asgiref.testing import ApplicationCommunicator
from django.core.asgi import get_asgi_application
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path

from teamsite.patches.django_asgi import request_without_body, send_response

SCOPE = {"type": "http", "method": "GET", "path": "/wait", "headers": [(b"host", b"localhost:81"), (b"x-key", b"k")]}
CALLS = 5
everyone = asyncio.Barrier(CALLS)


async def wait(request):
    await everyone.wait()
    threads = threading.active_count()
    await everyone.wait()
    return HttpResponse(str(threads))


urlpatterns = [path("wait", wait)]


async def test_django_still_keeps_a_thread_for_each_open_request(settings, transactional_db):
    """When this fails, /v1 and /mcp can become ordinary views."""
    settings.ROOT_URLCONF, settings.MIDDLEWARE = __name__, []
    before = threading.active_count()
    calls = [ApplicationCommunicator(get_asgi_application(), SCOPE) for _ in range(CALLS)]
    for call in calls:
        await call.send_input({"type": "http.request"})
    for call in calls:
        await call.receive_output(30)
        assert int((await call.receive_output(30))["body"]) > before + CALLS // 2
        await call.wait(30)


def test_a_request_knows_its_address_and_headers():
    request = request_without_body(SCOPE)
    assert (request.build_absolute_uri(), request.headers["X-Key"]) == ("http://localhost:81/wait", "k")


async def test_a_stream_is_sent_piece_by_piece_and_ended():
    async def pieces():
        yield "one"
        yield "two"

    sent = asyncio.Queue()
    await send_response(StreamingHttpResponse(pieces(), content_type="text/event-stream", status=201), sent.put)
    start, *rest = (sent.get_nowait() for _ in range(sent.qsize()))
    assert (start["status"], start["headers"]) == (201, [(b"Content-Type", b"text/event-stream")])
    assert [(each.get("body"), each.get("more_body")) for each in rest] == [
        (b"one", True),
        (b"two", True),
        (None, None),
    ]
