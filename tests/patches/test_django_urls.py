from functools import partial

from django.contrib.auth.decorators import login_not_required
from django.urls import path
from ninja import NinjaAPI

from teamsite.patches.django_urls import decorate_views


def test_ninjas_own_decorators_still_do_not_reach_the_view_and_the_patch_does():
    api = NinjaAPI(urls_namespace="patched")
    api.add_decorator(lambda run: login_not_required(partial(run)), mode="view")
    api.get("/ping")(lambda request: "pong")
    included = path("api/", api.urls)
    assert not hasattr(included.resolve("api/ping").func, "login_required")
    decorate_views([included], login_not_required)
    assert included.resolve("api/ping").func.login_required is False
