"""Choosing where to be told about one's runs."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from django.conf import settings
from pydantic import Field

from orchestration import access
from orchestration.adapters import webhooks
from orchestration.adapters.public_http import address_fault
from orchestration.editing.inputs import assign, given, parse, refuse
from orchestration.engine.spec.fields import Input, Text, one_line
from orchestration.models import Delivery, Subscription, User
from orchestration.runtime import loop
from orchestration.runtime.database import writing

from . import outbox
from .deliveries import payload

MAX_SUBSCRIPTIONS = 10


class SubscriptionInput(Input):
    """An email has no `url`: it goes to your account's address."""

    kind: Literal["webhook", "email"] = "webhook"
    url: Annotated[Text, one_line(2000)] = Field(
        "", title="Address", description="It gets a signed POST with the run as JSON."
    )
    statuses: list[Literal["waiting", "completed", "failed", "stopped"]] = Field(
        ["waiting", "completed", "failed"], title="When a run"
    )


def save_subscription(user: User, data: Mapping[str, Any], subscription: Subscription | None = None) -> Subscription:
    """Create one, or change the fields that `data` names."""
    values = parse(SubscriptionInput, data)
    with writing():
        if subscription:
            subscription = access.one(access.subscriptions(user).select_for_update(), subscription.pk)
            if given(values).get("kind", subscription.kind) != subscription.kind:
                refuse({"kind": "The kind cannot change. Add another notification instead."})
            assign(subscription, given(values))
        else:
            subscription = Subscription(owner=user, **values.model_dump())
            subscription.secret = webhooks.new_secret() if values.kind == "webhook" else ""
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
        faults["url"] = address_fault(subscription.url)
    if others.filter(kind=subscription.kind, url=subscription.url).exists():
        faults["url" if subscription.url else "kind"] = "You have this notification already. Change that one instead."
    if others.count() >= MAX_SUBSCRIPTIONS:
        faults["__all__"] = f"You have {MAX_SUBSCRIPTIONS} notifications, which is the limit. Remove one first."
    return {field: fault for field, fault in faults.items() if fault}
