import threading

import pytest
from django.contrib import messages
from django.http import HttpResponse
from django.urls import path
from django.utils.deprecation import MiddlewareMixin

from teamsite.patches import middleware


def tell(request):
    messages.info(request, "Saved")
    return HttpResponse()


def show(request):
    return HttpResponse(", ".join(map(str, messages.get_messages(request))))


urlpatterns = [path("tell", tell), path("show", show)]


async def answer(request):
    return HttpResponse()


@pytest.mark.parametrize(("bases", "on_the_loop"), [((), False), ((middleware.OnTheLoop,), True)])
async def test_django_still_takes_a_hook_to_a_thread_and_the_patch_does_not(rf, bases, on_the_loop):
    class Noting(*bases, MiddlewareMixin):
        def process_request(self, request):
            request.thread = threading.current_thread()

    await Noting(answer)(request := rf.get("/"))
    assert (request.thread is threading.current_thread()) == on_the_loop


async def test_no_hook_on_the_loop_uses_the_database(settings, transactional_db, async_client):
    """Django would refuse the query, and the request would fail."""
    settings.ROOT_URLCONF = __name__
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if name.startswith(middleware.__name__)]
    pages = [await async_client.get(address) for address in ("/tell", "/tell", "/show", "/show")]
    assert [page.text for page in pages] == ["", "", "Saved, Saved", ""]
