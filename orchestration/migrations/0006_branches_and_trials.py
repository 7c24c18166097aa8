"""What must outlast a deleted conversation: its branches' names, and its figures in a comparison."""

from collections import Counter
from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def describe_families(apps: Any, editor: Any) -> None:
    """A branch whose parent is already deleted begins a family of its own."""
    Conversation = apps.get_model("orchestration", "Conversation")
    entries = Conversation.objects.filter(runs__trial__isnull=False)
    entries.update(keeps_lineup=True)
    entry_ids = set(entries.values_list("pk", flat=True))
    originals: dict[int, int] = {}
    sizes: Counter[int] = Counter()
    branches = Conversation.objects.filter(branched_at_seq__isnull=False).order_by("pk")
    for pk, parent in list(branches.values_list("pk", "branched_from_id")):
        original = originals[pk] = originals.get(parent, parent or pk)
        sizes[original] += 1
        family = {"original_id": original, "branch_number": sizes[original], "keeps_lineup": original in entry_ids}
        Conversation.objects.filter(pk=pk).update(**family)
    # PostgreSQL makes the new index last, and refuses to while checks of these rows are pending.
    editor.connection.check_constraints([Conversation._meta.db_table])


class Migration(migrations.Migration):
    dependencies = [("orchestration", "0005_submissions_and_access_epoch")]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="original_id",
            field=models.PositiveBigIntegerField(
                db_index=True,
                editable=False,
                help_text="The first of a branch's family, which may be deleted.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="branch_number",
            field=models.PositiveIntegerField(default=0, editable=False, help_text="In its family; 0 if no branch."),
        ),
        migrations.AddField(
            model_name="conversation",
            name="keeps_lineup",
            field=models.BooleanField(
                default=False,
                editable=False,
                help_text="Whoever took the first message takes the rest, as in a comparison.",
            ),
        ),
        migrations.AddField(
            model_name="trial",
            name="figures",
            field=models.JSONField(default=dict, help_text="What its run came to, once that is deleted."),
        ),
        migrations.AlterField(
            model_name="trial",
            name="run",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="trial", to="orchestration.run"
            ),
        ),
        migrations.RunPython(describe_families, migrations.RunPython.noop),
    ]
