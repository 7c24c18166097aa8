from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails

from orchestration.models import User


class SignedInRequest(HttpRequest):
    """What the middleware hands to a view."""

    user: User
    htmx: HtmxDetails
