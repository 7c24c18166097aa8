from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from orchestration import access
from orchestration.actions import callers
from orchestration.actions import notifications as actions
from orchestration.models import Delivery
from orchestration.web.accounts.views import site_address
from orchestration.web.idempotency import idempotent
from orchestration.web.requests import SignedInRequest

from .forms import SubscriptionForm
from .snippets import Snippets

_RECENT_DELIVERIES = 20


def use(request: SignedInRequest, pk: int, kind: str) -> HttpResponse:
    subject = callers.subject_with_id(request.user, f"workflow-{pk}" if kind == "workflow" else str(pk))
    if request.method == "POST":
        return _publish(request, subject)
    snippets = Snippets(subject, request.user, site_address(request))
    context = {kind: subject, "subject": subject, "kind": kind, "snippets": snippets, "on_mcp": "mcp" in request.GET}
    return render(request, "integrations/use.html", context)


def _publish(request: SignedInRequest, subject: callers.Subject) -> HttpResponse:
    published = request.POST.get("published") == "on"
    try:
        callers.publish(request.user, subject, published)
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    else:
        messages.success(request, "Published as an MCP tool." if published else "No longer offered as an MCP tool.")
    return redirect(f"{request.path}?mcp")


@never_cache
@idempotent
def notifications(request: SignedInRequest) -> HttpResponse:
    user, secret = request.user, None
    forms = {kind: SubscriptionForm(prefix=kind, initial={"kind": kind}) for kind in ("webhook", "email")}
    if request.method == "POST":
        kind = "email" if "email-kind" in request.POST else "webhook"
        form = SubscriptionForm(request.POST, prefix=kind)
        if (secret := _subscribe(request, form)) is None:
            forms[kind] = form
    subscriptions = list(access.subscriptions(user).select_related("owner"))
    recent = Delivery.objects.filter(subscription__in=subscriptions).select_related("subscription__owner")
    context: dict[str, Any] = {
        "forms": forms,
        "secret": secret,
        "subscriptions": subscriptions,
        "has_email": any(each.kind == "email" for each in subscriptions),
        "why_no_email": actions.why_no_email(user),
        "deliveries": recent.defer("payload")[:_RECENT_DELIVERIES],
    }
    return render(request, "integrations/notifications.html", context)


def _subscribe(request: SignedInRequest, form: SubscriptionForm) -> str | None:
    """The new secret, if it has one. None when the form has faults."""
    if form.is_valid():
        try:
            return actions.save_subscription(request.user, form.cleaned_data).secret
        except ValidationError as error:
            form.add_error(None, error)
    return None


@require_POST
def change_notification(request: SignedInRequest, pk: int) -> HttpResponse:
    subscription = access.one(access.subscriptions(request.user), pk)
    try:
        actions.save_subscription(request.user, {"statuses": request.POST.getlist("statuses")}, subscription)
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    else:
        messages.success(request, "Saved.")
    return redirect("integrations:notifications")


@require_POST
def test_notification(request: SignedInRequest, pk: int) -> HttpResponse:
    delivery = actions.send_test(request.user, access.one(access.subscriptions(request.user), pk))
    if delivery.error:
        messages.error(request, f"The test was not delivered. {delivery.error}")
    else:
        messages.success(request, "The test was delivered.")
    return redirect("integrations:notifications")


@require_POST
def delete_notification(request: SignedInRequest, pk: int) -> HttpResponse:
    actions.delete_subscription(request.user, access.one(access.subscriptions(request.user), pk))
    messages.success(request, "Notification removed.")
    return redirect("integrations:notifications")
