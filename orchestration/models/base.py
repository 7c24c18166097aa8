from django.conf import settings
from django.db import models


class Timestamped(models.Model):
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        abstract = True


class Shareable(Timestamped):
    """Its owner edits it. Once shared, everyone may use it."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    shared = models.BooleanField("Share with everyone", default=False)
    name = models.CharField("Name", max_length=200)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name


def if_open_to[S: Shareable](user_id: int, found: S | None) -> S | None:
    """For what points at someone else's team or workflow: once that is private, even its name is."""
    return found if found and (found.shared or found.owner_id == user_id) else None
