"""Gives each stored step its kind, and each stored tool result the files that it made."""

import re
from collections import defaultdict
from itertools import batched
from typing import Any

from django.db import migrations, models

import orchestration.models.teams

BY_NAME = {
    "shortfall": "shortfall",
    "messages": "messages",
    "tool-results": "findings",
    "failure": "failure",
    "satisfied": "verdict",
    "facts": "facts",
    "result": "node",
    "choice": "choice",
    "second-choice": "choice",
    "forked-speaker": "change",
    "forked-plan": "change",
}
BY_NUMBERED_PARENT = {
    "reply": "reply",
    "tool": "tool_result",
    "attempt": "unreadable",
    "plan": "plan",
    "budget": "grant",
    "automatic": "mark",
    "attachment": "attachment",
}
SAVED_FILE = re.compile(r"\]\(/files/(\d+)/\)$")


def kind_of(key: str, result: Any) -> str:
    *_, parent, name = "", *key.split("/")
    if name == "assess":
        return "ledger"
    if result is None:
        return "start" if name == "started" else "mark"
    if key.startswith("summary/"):
        return "summary"
    if parent == "fork" and name in ("speaker", "plan"):
        return "change"
    if name == "answer" and "action" in result:
        return "answer"
    return (BY_NUMBERED_PARENT.get(parent) if name.isdigit() else BY_NAME.get(name)) or "turn"


def give_kinds(apps: Any, schema_editor: Any) -> None:
    steps = apps.get_model("orchestration", "Step").objects.using(schema_editor.connection.alias)
    by_kind = defaultdict(list)
    for pk, key, result in steps.values_list("pk", "key", "result").iterator():
        by_kind[kind_of(key, result)].append(pk)
    for kind, ids in by_kind.items():
        for some in batched(ids, 900):
            steps.filter(pk__in=some).update(kind=kind)


def list_files(apps: Any, schema_editor: Any) -> None:
    events = apps.get_model("orchestration", "Event").objects.using(schema_editor.connection.alias)
    for pk in list(events.filter(type="tool_completed", data__tool="write_file").values_list("pk", flat=True)):
        event = events.select_related("run").get(pk=pk)
        saved = SAVED_FILE.search(event.data["result"])
        event.data["files"] = [file for file in event.run.files if saved and file["id"] == int(saved[1])]
        event.save(update_fields=["data"])


class Migration(migrations.Migration):
    dependencies = [("orchestration", "0011_run_queues")]

    operations = [
        migrations.AlterField(
            "team",
            "team_type",
            models.CharField(
                choices=orchestration.models.teams.team_types,
                default="sequential",
                max_length=20,
                verbose_name="Team Type",
            ),
        ),
        migrations.AddField("run", "calls_under_way", models.JSONField(default=dict, help_text="By id, so that a crash leaves none uncounted.")),
        migrations.AddField("step", "kind", models.CharField(default="mark", max_length=20), preserve_default=False),
        migrations.RunPython(give_kinds, migrations.RunPython.noop),
        migrations.RunPython(list_files, migrations.RunPython.noop),
    ]
