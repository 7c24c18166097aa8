from django.contrib.auth.models import AbstractUser
from django.db import models

from orchestration.engine.limits import MAX_SIMULTANEOUS_RUNS


class User(AbstractUser):
    """An admin is a user with `is_staff`."""

    max_simultaneous_runs = models.PositiveIntegerField("Simultaneous runs", default=MAX_SIMULTANEOUS_RUNS)
    monthly_cost_cap = models.FloatField("Monthly spending cap", null=True, blank=True)
