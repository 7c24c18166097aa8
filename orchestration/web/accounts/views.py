"""A person's own account."""

from allauth.decorators import rate_limit
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from orchestration.actions import accounts
from orchestration.runtime.spending import spent_this_month
from orchestration.web.idempotency import idempotent
from orchestration.web.pages import page_of
from orchestration.web.requests import SignedInRequest

from .forms import ChangePasswordForm, TimeZoneForm, TokenForm


def site_address(request: SignedInRequest) -> str:
    """Where others can reach the site: as configured, or else where this person has reached it."""
    return settings.PUBLIC_URL if settings.PUBLIC_URL_IS_SET else request.build_absolute_uri("/").rstrip("/")


@rate_limit(action="change_password")
def profile(request: SignedInRequest) -> HttpResponse:
    form = ChangePasswordForm(request.POST or None)
    if form.is_valid():
        try:
            accounts.change_password(request.user, form.cleaned_data["current_password"], form.cleaned_data["password"])
        except ValidationError as problem:
            form.add_error(None, problem)
        else:
            update_session_auth_hash(request, request.user)
            messages.success(request, "Password changed. You are signed out everywhere else.")
            return redirect("accounts:profile")
    spent = spent_this_month([request.user])[request.user.pk]
    context = {"form": form, "spent": spent, "zone_form": TimeZoneForm(initial={"time_zone": request.user.zone.key})}
    return render(request, "accounts/profile.html", context)


@require_POST
def time_zone(request: SignedInRequest) -> HttpResponse:
    try:
        accounts.set_time_zone(request.user, request.POST.get("time_zone", ""))
    except ValidationError as problem:
        messages.error(request, " ".join(problem.messages))
    else:
        messages.success(request, "Time zone saved.")
    return redirect("accounts:profile")


@never_cache
@idempotent
def tokens(request: SignedInRequest) -> HttpResponse:
    form, token = TokenForm(request.POST or None), ""
    if form.is_valid():
        form, token = TokenForm(), accounts.create_token(request.user, form.cleaned_data["name"])
    context = {
        "form": form,
        "token": token,
        "example": f'curl -H "Authorization: Bearer {token}" {site_address(request)}/api/v1/teams',
        "page": page_of(request, request.user.tokens.all(), 50),
    }
    return render(request, "accounts/tokens.html", context)


@require_POST
def revoke_token(request: SignedInRequest, pk: int) -> HttpResponse:
    accounts.revoke_token(request.user, pk)
    messages.success(request, "Token revoked.")
    return redirect("accounts:tokens")
