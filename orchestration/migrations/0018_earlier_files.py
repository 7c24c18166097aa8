"""Notes which conversations have tables or written files, and keeps uploads of one name from becoming its versions."""

import unicodedata
from itertools import count, groupby
from pathlib import PurePath
from typing import Any

from django.db import migrations

TABLES = r"\.(csv|tsv|xls[xmb]?|ods)$"


def key(name: str) -> str:
    return unicodedata.normalize("NFC", name.casefold())


def look_at_files(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    conversations = apps.get_model("orchestration", "Conversation").objects.using(alias)
    files = apps.get_model("orchestration", "Attachment").objects.using(alias)
    conversations.filter(files__name__iregex=TABLES).update(has_tables=True)
    conversations.filter(files__written_by__gt="").update(has_written_files=True)

    uploads = files.filter(written_by="", conversations__isnull=False).order_by("conversations", "pk")
    for _, group in groupby(list(uploads.values_list("conversations", "pk", "name")), lambda row: row[0]):
        rows = list(group)
        taken, seen = {key(name) for _, _, name in rows}, set()
        for _, pk, name in rows:
            if key(name) in seen:
                numbered = (f"{PurePath(name).stem} ({number}){PurePath(name).suffix}" for number in count(2))
                name = next(each for each in numbered if key(each) not in taken)
                taken.add(key(name))
                files.filter(pk=pk).update(name=name)
            seen.add(key(name))


class Migration(migrations.Migration):
    dependencies = [("orchestration", "0017_workspace")]

    operations = [migrations.RunPython(look_at_files)]
