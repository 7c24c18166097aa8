"""Signing in and out, through django-allauth. Its other pages, sign-up among them, have no address here."""

from typing import Any

from allauth.account import views
from allauth.account.adapter import DefaultAccountAdapter
from allauth.core import ratelimit
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.csp import csp_override

from orchestration.accounts import accounts
from orchestration.models import User

from .forms import SignInForm


class AccountAdapter(DefaultAccountAdapter):
    error_messages = {
        **DefaultAccountAdapter.error_messages,
        "username_password_mismatch": "That name and password do not match. Try again.",
        "email_password_mismatch": "That address and password do not match. Try again.",
        "too_many_login_attempts": "Too many failed attempts. Wait five minutes, then try again.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """The page that follows already shows that signing in or out worked."""

    def logout(self, request: HttpRequest) -> None:
        user_id = request.user.pk
        super().logout(request)
        if user_id:
            accounts.recheck_open_pages(user_id)

    def respond_user_inactive(self, request: HttpRequest, user: Any) -> HttpResponse:
        return refuse(request, "This account is deactivated. An admin can reactivate it.")


def refuse(request: HttpRequest, reason: str) -> HttpResponse:
    return render(request, "accounts/refused.html", {"title": "You cannot sign in", "reason": reason}, status=403)


def lift_lock(request: HttpRequest, account: User) -> None:
    """Forget the failed attempts, which allauth counts under each name that was typed."""
    for name in filter(None, (account.username, account.email)):
        ratelimit.clear(request, action="login_failed", key=f"login:{name.lower()}")


class SignIn(views.LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(
            needs_setup=accounts.setup_link_path() is not None,
            oidc_name=settings.OIDC_ISSUER and settings.OIDC_NAME,
            **kwargs,
        )


_policy: dict[str, Any] = dict(settings.SECURE_CSP)
if settings.OIDC_ISSUER:
    # Browsers apply form-action to each redirect, and a provider may pass people on to any other.
    del _policy["form-action"]

urlpatterns = [
    path("sign-in", csp_override(_policy)(SignIn.as_view()), name="account_login"),
    path("sign-out", views.LogoutView.as_view(template_name="accounts/sign_out.html"), name="account_logout"),
]
