import uuid
from functools import cached_property

from django.conf import settings
from django.db import models
from django.utils import timezone

from .fields import Secret
from .runs import Run


class Subscription(models.Model):
    """Where to tell a user that a run of theirs waits or has ended."""

    KINDS = (("webhook", "Webhook"), ("email", "Email"))
    STATUSES = (("waiting", "Needs me"), ("completed", "Finishes"), ("failed", "Fails"), ("stopped", "Is stopped"))

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="subscriptions")
    kind = models.CharField(max_length=10, choices=KINDS)
    url = models.TextField(blank=True, help_text="Email has none: it goes to the owner's own address.")
    encrypted_secret = models.TextField(blank=True)
    statuses = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    secret = Secret()

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return self.url or self.owner.email

    @cached_property
    def failure(self) -> str:
        """Why its latest delivery did not arrive, or nothing if it did."""
        return self.deliveries.filter(attempts__gt=0).values_list("error", flat=True).first() or ""


class Delivery(models.Model):
    """An outbox row. It is written with the run's change of status, and sent afterwards by any process."""

    subscription = models.ForeignKey(Subscription, models.CASCADE, related_name="deliveries")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+")
    message_id = models.UUIDField(default=uuid.uuid4)
    title = models.CharField(max_length=300)
    payload = models.JSONField(help_text="Emptied once there is no more to try.")
    state = models.CharField(max_length=10, default="pending", help_text="pending, delivered or failed")
    attempts = models.PositiveSmallIntegerField(default=0)
    next_attempt_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("-pk",)

    def __str__(self) -> str:
        return self.title
