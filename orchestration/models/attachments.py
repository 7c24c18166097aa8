import shutil
import uuid
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.db.models.signals import post_delete, pre_delete
from django.dispatch import receiver
from django.urls import reverse

from orchestration.engine.input_requests import AttachmentRef

from .agents import Agent
from .conversations import Conversation
from .teams import Team

Holder = Conversation | Agent | Team


class Attachment(models.Model):
    """A stored file, which never changes. Forks and duplicates share it, and it goes with its last holder.

    Those of one name in a conversation are its versions.
    """

    ORIGINAL = "original"

    name = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    key = models.UUIDField(default=uuid.uuid4, editable=False, help_text="Names its folder; `name` never does.")
    written_by = models.CharField(max_length=200, blank=True, help_text="The member that wrote it, if not uploaded.")
    made_in = models.ForeignKey(
        Conversation, models.SET_NULL, null=True, related_name="made_files", help_text="Where a member wrote it."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    conversations = models.ManyToManyField(Conversation, related_name="files")
    agents = models.ManyToManyField(Agent, related_name="files")
    teams = models.ManyToManyField(Team, related_name="files")

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("tools:download", args=[self.pk])

    @property
    def ref(self) -> AttachmentRef:
        return AttachmentRef(id=self.pk, name=self.name)

    @property
    def path(self) -> Path:
        """The file as it came. What is read from it is kept in the same folder."""
        return Path(settings.MEDIA_ROOT) / self.key.hex / self.ORIGINAL

    @staticmethod
    def tidy_name(given: str) -> str:
        """Without folders, or the invisible characters that can disguise an extension."""
        name = "".join(filter(str.isprintable, " ".join(PureWindowsPath(given).name.split()))).rstrip(". ") or "file"
        return name if len(name) <= 200 else f"{name[:180]}…{name[-19:]}"

    def store(self, pieces: Iterable[bytes]) -> None:
        self.path.parent.mkdir(parents=True)
        with self.path.open("wb") as file:
            self.size = sum(map(file.write, pieces))

    def erase(self) -> None:
        shutil.rmtree(self.path.parent, ignore_errors=True)


def delete_unheld(ids: list[int]) -> None:
    Attachment.objects.filter(pk__in=ids, conversations=None, agents=None, teams=None).delete()


@receiver(pre_delete, sender=Conversation)
@receiver(pre_delete, sender=Agent)
@receiver(pre_delete, sender=Team)
def _release_files(instance: Holder, **_: Any) -> None:
    # What a tool wrote just before a crash never joined the conversation's files.
    groups = [instance.files, instance.made_files] if isinstance(instance, Conversation) else [instance.files]
    if ids := list({pk for group in groups for pk in group.values_list("pk", flat=True)}):
        transaction.on_commit(partial(delete_unheld, ids))


@receiver(post_delete, sender=Attachment)
def _erase(instance: Attachment, **_: Any) -> None:
    transaction.on_commit(instance.erase)
