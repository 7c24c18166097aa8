from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.text import Truncator

from .base import if_open_to
from .runs import Run
from .teams import Team
from .versions import TeamVersion


class Comparison(models.Model):
    """One task, given to each entry once in each repeat."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="comparisons")
    team = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="comparisons")
    text = models.TextField()
    blind = models.BooleanField()
    max_model_calls = models.PositiveIntegerField(help_text="For all its runs together.")
    max_cost = models.FloatField(null=True, help_text="For all its runs together.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return Truncator(" ".join(self.text.strip()[:400].split())).chars(80)

    def get_absolute_url(self) -> str:
        return reverse("comparisons:detail", args=[self.pk])

    @property
    def subject(self) -> Team | None:
        return if_open_to(self.owner_id, self.team)


class ComparisonEntry(models.Model):
    comparison = models.ForeignKey(Comparison, models.CASCADE, related_name="entries")
    key = models.CharField(max_length=50, help_text="The same in every comparison that this entry is part of.")
    label = models.CharField(max_length=300)
    simulated = models.BooleanField()
    changes = models.JSONField(default=dict, help_text="For a Team Type: the settings that turn the team into it.")
    version = models.ForeignKey(TeamVersion, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return self.label


class Repeat(models.Model):
    """One run of every entry, and the vote among their answers."""

    comparison = models.ForeignKey(Comparison, models.CASCADE, related_name="repeats")
    number = models.PositiveSmallIntegerField()
    sealed = models.BooleanField(help_text="Nothing may yet connect an answer with its entry.")
    vote = models.CharField(max_length=10, blank=True, help_text="blind, open, or empty before the vote")

    class Meta:
        ordering = ("number",)

    def __str__(self) -> str:
        return f"Repeat {self.number}"


class Trial(models.Model):
    repeat = models.ForeignKey(Repeat, models.CASCADE, related_name="trials")
    entry = models.ForeignKey(ComparisonEntry, models.CASCADE, related_name="trials")
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="trial")
    figures = models.JSONField(default=dict, help_text="What its run came to, once that is deleted.")
    letter = models.CharField(max_length=1, help_text="What the ballot calls its answer. Drawn anew for each repeat.")
    won = models.BooleanField(null=True, help_text="Empty until its repeat has had a vote.")

    def __str__(self) -> str:
        return f"Answer {self.letter}"
