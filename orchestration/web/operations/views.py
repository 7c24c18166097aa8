import shutil

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
lazy import redis

from orchestration import access
from orchestration.adapters.disk import disk_problem
from orchestration.refusals import failure_of
from orchestration.runtime.health import try_writing
from orchestration.runtime.worker.status import oldest_queued, oldest_waiting, unfinished_counts, workers_with_load
from orchestration.web.requests import SignedInRequest
from teamsite import __version__


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    try:
        try_writing()
    except (OSError, Error) as error:
        return HttpResponse(f"{disk_problem(error) or failure_of(error).message}\n", "text/plain", status=503)
    return HttpResponse("ok\n", "text/plain")


def _redis_answers() -> bool:
    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1) as client:
            return bool(client.ping())
    except redis.RedisError:
        return False


def status(request: SignedInRequest) -> HttpResponse:
    access.require_admin(request.user)
    context = {
        "workers": workers_with_load(),
        "counts": unfinished_counts(),
        "oldest_queued": oldest_queued(),
        "oldest_waiting": oldest_waiting(),
        "uses_redis": bool(settings.REDIS_URL),
        "redis_is_down": bool(settings.REDIS_URL) and not _redis_answers(),
    }
    if request.htmx:
        return render(request, "operations/live.html", context)
    installation = {
        "Version": __version__,
        "Address": settings.PUBLIC_URL,
        "Database": connection.display_name,
        "Queue": "Redis" if settings.REDIS_URL else "Built in",
        "Data folder": f"{settings.DATA_DIR} ({shutil.disk_usage(settings.DATA_DIR).free / 1e9:,.1f} GB free)",
        "Email": "On" if settings.EMAIL_ENABLED else "Off",
        "Single sign-on": settings.OIDC_ISSUER or "Off",
        "Tracing": "On" if settings.TRACING else "Off",
    }
    return render(request, "operations/status.html", {**context, "installation": installation})
