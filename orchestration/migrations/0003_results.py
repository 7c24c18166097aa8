"""A run's shortfalls and files, and a team's Result From.

Release 0.1.0 kept what a run fell short of in its stop reason and its notices, and its files in its tool results.
"""

import re
from collections.abc import Iterable
from typing import Any

from django.db import migrations, models

BY_STOP_REASON = {
    "round_limit": ("limit", "The team reached Max Round Count before the request was satisfied."),
    "reset_limit": ("limit", "The team reached Max Reset Count before the request was satisfied."),
    "handoff_limit": ("limit", "The team reached Max Handoffs before anyone answered."),
    "budget": ("limit", "The run was wrapped up at its budget."),
    "partial": ("member_failed", "A member failed, so its part is missing."),
    "user": ("rejected", "An approval was rejected, so the steps after it did not run."),
}
SAVED_FILE = re.compile(r"\]\(/files/(\d+)/\)$")


def kind_of(notice: dict[str, Any]) -> str | None:
    if notice["key"].startswith("attachment/"):
        return "attachment"
    if "missing-tools/" in notice["key"]:
        return "tool"
    return "cut_off" if notice["text"].endswith("'s reply was cut off at the model's token limit.") else None


def fill_in_run(apps: Any, run_id: int, events: Iterable[Any]) -> None:
    Run, Step, Attachment = (apps.get_model("orchestration", name) for name in ("Run", "Step", "Attachment"))
    noticed: dict[str, dict[str, str]] = {}
    at_last_output, file_ids = [], []
    for event in events:
        data = event.data
        if event.type == "notice" and (kind := kind_of(data)):
            noticed[data["key"]] = shortfall = {"kind": kind, "text": data["text"]}
            # As a step too, so that it is still known when the run is resumed, retried or forked.
            step = {"result": shortfall, "seq": event.seq}
            Step.objects.get_or_create(run_id=run_id, key=f"{data['key']}/shortfall", defaults=step)
        elif event.type == "tool_completed" and (link := SAVED_FILE.search(data["result"])):
            file_ids.append(int(link[1]))
        elif event.type == "output":
            reason = BY_STOP_REASON.get(data["stop_reason"])
            at_last_output = [*noticed.values(), *([{"kind": reason[0], "text": reason[1]}] if reason else [])]
            if at_last_output:
                data["shortfalls"] = at_last_output
                event.save(update_fields=["data"])
    run = Run.objects.filter(pk=run_id)
    run.filter(status="completed").update(shortfalls=at_last_output)
    run.filter(status__in=("stopped", "failed")).update(shortfalls=list(noticed.values()))
    written = Attachment.objects.filter(pk__in=file_ids, conversations__runs=run_id).order_by("pk")
    run.update(files=list(written.values("id", "name")))


def fill_in(apps: Any, editor: object) -> None:
    events = apps.get_model("orchestration", "Event").objects
    telling = (
        models.Q(type="notice", data__level="warning")
        | models.Q(type="tool_completed", data__tool="write_file", data__outcome="ok")
        | models.Q(type="output", data__stop_reason__in=list(BY_STOP_REASON))
    )
    for run_id in list(events.filter(telling).values_list("run_id", flat=True).distinct()):
        fill_in_run(apps, run_id, events.filter(telling | models.Q(type="output"), run_id=run_id).order_by("seq"))


def add_to_versions(apps: Any, editor: object) -> None:
    """Otherwise restoring an old version would leave a later Result From in place."""
    versions = apps.get_model("orchestration", "TeamVersion").objects
    for pk in list(versions.values_list("pk", flat=True)):
        version = versions.filter(pk=pk)
        version.update(content={**version.get().content, "result_agent_id": None})


class Migration(migrations.Migration):
    dependencies = [("orchestration", "0002_search_index")]
    operations = [
        migrations.AddField(
            model_name="run",
            name="shortfalls",
            field=models.JSONField(default=list, help_text="What it left undone, as of its end."),
        ),
        migrations.AddField(
            model_name="run",
            name="files",
            field=models.JSONField(default=list, help_text="The id and name of each file that a member wrote."),
        ),
        migrations.AddField(
            model_name="team",
            name="result_agent_id",
            field=models.BigIntegerField(blank=True, null=True, verbose_name="Result From"),
        ),
        migrations.RunPython(fill_in, migrations.RunPython.noop),
        migrations.RunPython(add_to_versions, migrations.RunPython.noop),
    ]
