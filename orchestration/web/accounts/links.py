"""The pages behind one-time links, which their holders open before they can sign in."""

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from orchestration.accounts import accounts

from .forms import PasswordForm, SetupForm
from .sign_in import lift_lock


def _lapsed(request: HttpRequest, reason: str) -> HttpResponse:
    context = {"title": "This link no longer works", "reason": reason}
    return render(request, "accounts/refused.html", context, status=404)


@login_not_required
@never_cache
def setup(request: HttpRequest, key: str) -> HttpResponse:
    try:
        admin = accounts.admin_to_set_up(key)
    except Http404:
        return _lapsed(request, "A set-up link works once. Sign in, or use the one that “teamsite serve” prints now.")
    form = SetupForm(request.POST or None, initial={"username": admin.username})

    def set_up() -> HttpResponse:
        login(request, accounts.set_up_admin(key, form.cleaned_data["username"], form.cleaned_data["password"]))
        return redirect("/")

    return form.attempt(set_up) or render(request, "accounts/setup.html", {"form": form})


@login_not_required
@never_cache
def choose_password(request: HttpRequest, pk: int, key: str) -> HttpResponse:
    try:
        account = accounts.account_for_link(pk, key)
    except Http404:
        return _lapsed(request, "It was used or withdrawn, or is a week old. Sign in, or ask an admin for a new one.")
    form = PasswordForm(request.POST or None)

    def choose() -> HttpResponse:
        accounts.reset_password(account, form.cleaned_data["password"])
        lift_lock(request, account)
        login(request, account)
        return redirect("/")

    return form.attempt(choose) or render(request, "accounts/choose_password.html", {"form": form, "account": account})
