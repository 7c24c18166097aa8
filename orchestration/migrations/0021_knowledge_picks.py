from typing import Any

from django.db import migrations, models


def add_to_versions(apps: Any, editor: object) -> None:
    """Otherwise each team's next save would seem to change it, and restoring a version would leave later picks."""
    versions = apps.get_model("orchestration", "TeamVersion").objects
    for pk in list(versions.values_list("pk", flat=True)):
        content = versions.get(pk=pk).content | {"knowledge_base_ids": []}
        for member in content["members"]:
            member["agent"] |= {"knowledge_base_ids": [], "search_first": True}
        versions.filter(pk=pk).update(content=content)


class Migration(migrations.Migration):
    dependencies = [("orchestration", "0020_run_sources")]
    operations = [
        migrations.AddField(
            model_name="agent",
            name="knowledge_base_ids",
            field=models.JSONField(blank=True, default=list, verbose_name="Knowledge bases"),
        ),
        migrations.AddField(
            model_name="agent",
            name="search_first",
            field=models.BooleanField(default=True, verbose_name="Search first"),
        ),
        migrations.AddField(
            model_name="team",
            name="knowledge_base_ids",
            field=models.JSONField(blank=True, default=list, verbose_name="Knowledge bases"),
        ),
        migrations.RunPython(add_to_versions, migrations.RunPython.noop),
    ]
