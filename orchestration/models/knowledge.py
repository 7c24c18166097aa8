import uuid

from django.db import models
from django.db.models import Q
from django.urls import reverse

from .attachments import Attachment
from .base import Shareable, Timestamped
from .configurations import LLMConfiguration

UNREAD = Q(upload__isnull=False, problem="")
FAILED = ~Q(problem="")


class KnowledgeBase(Shareable):
    description = models.TextField("Description", blank=True)
    revision = models.PositiveIntegerField(default=0, editable=False, help_text="Goes up at each save.")
    stamp = models.UUIDField(default=uuid.uuid4, editable=False, help_text="Changes whenever its documents do.")
    folder = models.CharField(max_length=255, blank=True, editable=False, help_text="The name of the one last synced.")

    def get_absolute_url(self) -> str:
        return reverse("knowledge:base", args=[self.pk])

    def note_change(self) -> None:
        """In the transaction that changes its documents, so that every process brings its index up to date."""
        KnowledgeBase.objects.filter(pk=self.pk).update(stamp=uuid.uuid4())


class Document(Timestamped):
    """A name in a knowledge base. `file` is the version that is searched, until `upload` is read and takes over."""

    base = models.ForeignKey(KnowledgeBase, models.CASCADE, related_name="documents")
    name = models.TextField(help_text="With its folders, such as “hr/leave.md”.")
    name_digest = models.CharField(max_length=64, help_text="Equal for two names that count as the same.")
    digest = models.CharField(max_length=64, help_text="Of the newest version's content.")
    size = models.PositiveBigIntegerField(help_text="Of the newest version.")
    file = models.OneToOneField(Attachment, models.DO_NOTHING, null=True, related_name="document")
    upload = models.OneToOneField(Attachment, models.DO_NOTHING, null=True, related_name="+")

    passages = models.PositiveIntegerField(default=0)
    version = models.PositiveIntegerField(null=True, help_text="Of the code that read and indexed `file`.")
    embedder = models.TextField(blank=True, help_text="The identity of the model, once all its vectors are made.")
    problem = models.TextField(blank=True, help_text="Why it failed.")
    left_out = models.TextField(blank=True, help_text="The content that is missing from its text.")
    remark = models.TextField(blank=True, help_text="What else its reader has to say.")

    claim = models.UUIDField(null=True, help_text="Of the turn that is indexing it.")
    claimed_until = models.FloatField(default=0, help_text="In seconds since the epoch.")
    attempts = models.PositiveIntegerField(default=0, help_text="Turns in a row that began and got nowhere.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("base", "name_digest"), name="one_document_a_name"),)
        indexes = (
            models.Index(fields=("base",), condition=UNREAD, name="unread_documents"),
            models.Index(fields=("claim",), condition=Q(claim__isnull=False), name="claimed_documents"),
        )

    def __str__(self) -> str:
        return self.name


class Segment(models.Model):
    """Some passages in a row of one file. However long the file, it is stored and embedded in short steps."""

    file = models.ForeignKey(Attachment, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    embedder = models.TextField(blank=True, help_text="The identity of the model that made its vectors.")
    passages = models.JSONField(help_text="The offset, place, heading and text of each.")
    keywords = models.BinaryField()
    vectors = models.BinaryField(default=b"")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("file", "number"), name="one_segment_a_number"),)
        indexes = (models.Index(fields=("file", "embedder"), name="segment_versions"),)

    def __str__(self) -> str:
        return f"Segment {self.number} of file {self.file_id}"


class EmbeddingService(Timestamped):
    """What makes the vectors for search by meaning. There is one at most, and without one the defaults hold."""

    KINDS = (
        ("local", "The built-in model, on this machine"),
        ("folder", "A model in a folder on this machine"),
        ("provider", "A provider's embeddings endpoint"),
        ("none", "Keywords only"),
    )

    kind = models.CharField("Search by meaning", max_length=20, choices=KINDS, default="local")
    folder = models.CharField("Folder", max_length=1000, blank=True)
    llm_configuration = models.ForeignKey(
        LLMConfiguration, models.PROTECT, null=True, blank=True, related_name="+", verbose_name="LLM configuration"
    )
    model = models.CharField("Embedding model", max_length=200, blank=True)

    # These are written without touching `updated_at`.
    problem = models.TextField(blank=True, editable=False, help_text="Why it last failed, until it works again.")
    paused_until = models.FloatField(default=0, editable=False)

    def __str__(self) -> str:
        return self.get_kind_display()
