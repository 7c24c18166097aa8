"""Choosing where to be told about one's runs."""

from collections.abc import Mapping
from typing import Any, Literal

from django.conf import settings
from pydantic import Field

from orchestration import access
from orchestration.adapters import webhooks
from orchestration.adapters.public_http import Refused, check_url
from orchestration.models import Delivery, Subscription, User
from orchestration.runtime import loop, outbox
from orchestration.runtime.database import writing
from orchestration.runtime.notifications import payload

from .inputs import Input, Text, given, parse, refuse

MAX_SUBSCRIPTIONS = 10
USUAL_STATUSES: list[Any] = ["waiting", "completed", "failed"]
_LONGEST_URL = 2000


class SubscriptionInput(Input):
    kind: Literal["webhook", "email"] = "webhook"
    url: Text = Field("", description="Of a webhook. Email goes to your account's address.")
    statuses: list[Literal["waiting", "completed", "failed", "stopped"]] = USUAL_STATUSES


def save_subscription(user: User, data: Mapping[str, Any], subscription: Subscription | None = None) -> Subscription:
    """Create one, or change the fields that `data` names."""
    values = parse(SubscriptionInput, data)
    with writing():
        if subscription:
            subscription = access.one(access.subscriptions(user), subscription.pk)
            changes = given(values)
            if changes.get("kind", subscription.kind) != subscription.kind:
                refuse({"kind": "The kind cannot change. Add another notification instead."})
        else:
            subscription, changes = Subscription(owner=user), values.model_dump()
            subscription.secret = webhooks.new_secret() if values.kind == "webhook" else ""
        for name, value in changes.items():
            setattr(subscription, name, value)
        subscription.url = subscription.url.strip()
        subscription.statuses = [status for status, _ in Subscription.STATUSES if status in subscription.statuses]
        refuse(_faults(user, subscription))
        subscription.save()
    return subscription


def delete_subscription(user: User, subscription: Subscription) -> None:
    with writing():
        access.subscriptions(user).filter(pk=subscription.pk).delete()


def send_test(user: User, subscription: Subscription) -> Delivery:
    """One attempt, made while the user waits."""
    subscription = access.one(access.subscriptions(user).select_related("owner"), subscription.pk)
    title = "A test from Teamsite"
    content = payload("test", f"{title}. Notifications about your runs will arrive here.", {})
    with writing():
        delivery = subscription.deliveries.create(title=title, payload=content, next_attempt_at=None)
    loop.run(outbox.attempt(delivery, retry=False))
    return delivery


def why_no_email(user: User) -> str:
    if not settings.EMAIL_ENABLED:
        return "This site sends no email. An admin can set TEAMSITE_EMAIL_URL."
    return "" if user.email else "Your account has no email address. An admin can add one under People."


def _faults(user: User, subscription: Subscription) -> dict[str, str]:
    others = access.subscriptions(user).exclude(pk=subscription.pk)
    faults = {"statuses": "" if subscription.statuses else "Choose at least one."}
    if subscription.kind == "email":
        faults["kind"] = why_no_email(user)
        faults["url"] = "Email goes to your account's address. Leave this out." if subscription.url else ""
    else:
        faults["url"] = _url_fault(subscription.url)
    if others.filter(kind=subscription.kind, url=subscription.url).exists():
        faults["url" if subscription.url else "kind"] = "You have this notification already. Change that one instead."
    if others.count() >= MAX_SUBSCRIPTIONS:
        faults["__all__"] = f"You have {MAX_SUBSCRIPTIONS} notifications, which is the limit. Remove one first."
    return {field: fault for field, fault in faults.items() if fault}


def _url_fault(url: str) -> str:
    try:
        check_url(url)
    except Refused as refused:
        return str(refused)
    return f"An address has at most {_LONGEST_URL:,} characters." if len(url) > _LONGEST_URL else ""
