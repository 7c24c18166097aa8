from collections.abc import Callable
from typing import Any

from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from orchestration.accounts.accounts import adopt_time_zone

COOKIE = "time_zone"
"""Every page sets it to the browser's."""


class PersonalTimeZone(MiddlewareMixin):
    """Pages show dates and times in their reader's time zone."""

    def process_view(self, request: Any, view: Callable[..., Any], *_: Any) -> None:
        if getattr(view, "login_required", True) and request.user.is_authenticated:
            adopt_time_zone(request.user, request.COOKIES.get(COOKIE, ""))
            timezone.activate(request.user.zone)
        else:
            timezone.deactivate()
