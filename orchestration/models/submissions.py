from django.conf import settings
from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A form that was sent, with the answer to give if it is sent again."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    # Not `encrypted_*`, which names the columns that the site's secret key alone can read.
    sealed_answer = models.TextField(blank=True, help_text="Empty while the first request is at work.")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.digest
