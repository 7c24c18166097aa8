"""Single sign-on. The provider says who someone is; whether they have an account is still an admin's decision."""

import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.http import HttpRequest

from orchestration.models import User

from .sign_in import refuse

log = logging.getLogger(__name__)


class InvitedOnly(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        if sociallogin.is_existing:
            return
        addresses = [each.email for each in sociallogin.email_addresses if each.verified or settings.OIDC_TRUST_EMAIL]
        if not addresses:
            reason = "Your sign-on provider gave no verified email address. Verify it there, or ask an admin for help."
            raise ImmediateHttpResponse(refuse(request, reason))
        account = User.objects.filter(email__iexact=addresses[0]).first()
        if not account:
            raise ImmediateHttpResponse(refuse(request, f"{addresses[0]} has no account. Ask an admin to invite you."))
        sociallogin.connect(request, account)

    def on_authentication_error(self, request: HttpRequest, provider: Any, error: Any = None, **details: Any) -> None:
        log.warning("Single sign-on failed: %s %s", error, details.get("exception") or "")
        reason = "Single sign-on was cancelled or did not finish. Try again, or ask an admin to check the log."
        raise ImmediateHttpResponse(refuse(request, reason))
