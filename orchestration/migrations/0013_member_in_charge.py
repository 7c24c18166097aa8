"""Renames the field of a run's memory that says who is in charge of a Handoff chat."""

from typing import Any

from django.db import migrations


def rename(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("orchestration", "Run").objects.using(schema_editor.connection.alias)
    for pk in list(runs.filter(memory__icontains='"floor"').values_list("pk", flat=True)):
        memory = runs.values_list("memory", flat=True).get(pk=pk)
        for entry in memory:
            if "floor" in entry:
                entry["in_charge"] = entry.pop("floor")
        runs.filter(pk=pk).update(memory=memory)


class Migration(migrations.Migration):
    dependencies = [("orchestration", "0012_step_kinds")]

    operations = [migrations.RunPython(rename)]
