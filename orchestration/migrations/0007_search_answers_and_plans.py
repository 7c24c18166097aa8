"""The search index takes in questions, answers and plans.

SQLite drops the triggers when a migration rebuilds the events table: such a migration must run `rebuild` again.
"""

from contextlib import suppress
from importlib import import_module

from django.db import DatabaseError, migrations, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

first_index = import_module("orchestration.migrations.0002_search_index")

SEARCHED = (
    "type IN ('user_message', 'turn_completed', 'output',"
    " 'input_requested', 'input_answered', 'plan_created', 'replanned')"
)


def _text(row: str) -> str:
    places = ", ".join(f"json_extract({row}.data, '$.{path}')" for path in ("answer.text", "plan", "prompt", "text"))
    # With the padding, every character begins a trigram, so words of one or two can be found too.
    return f"coalesce({places}) || '  '"


INDEX = f"INSERT INTO search_index (rowid, text) SELECT new.id, {_text('new')} WHERE new.{SEARCHED};"
FORGET = (
    f"INSERT INTO search_index (search_index, rowid, text) SELECT 'delete', old.id, {_text('old')} WHERE old.{SEARCHED};"
)
SAID = "COALESCE(data #>> ARRAY['answer', 'text'], data ->> 'plan', data ->> 'prompt', data ->> 'text')"

ADD = {
    "sqlite": [
        *first_index.ADD["sqlite"][:2],
        f"CREATE TRIGGER search_insert AFTER INSERT ON orchestration_event WHEN new.{SEARCHED} BEGIN {INDEX} END",
        f"CREATE TRIGGER search_delete AFTER DELETE ON orchestration_event WHEN old.{SEARCHED} BEGIN {FORGET} END",
        f"CREATE TRIGGER search_update AFTER UPDATE ON orchestration_event BEGIN {FORGET} {INDEX} END",
        f"INSERT INTO search_index (rowid, text) SELECT id, {_text('e')} FROM orchestration_event e WHERE {SEARCHED}",
    ],
    "postgresql": [
        "CREATE EXTENSION IF NOT EXISTS pg_trgm",
        f"CREATE INDEX search_index ON orchestration_event USING gin (({SAID}) gin_trgm_ops) WHERE {SEARCHED}",
    ],
}


def rebuild(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    first_index.remove(apps, editor)
    # SQLite before 3.34 has no trigram tokenizer, and a PostgreSQL role may not be allowed the extension.
    with suppress(DatabaseError), transaction.atomic(editor.connection.alias):
        for statement in ADD[editor.connection.vendor]:
            editor.execute(statement)


def restore(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    first_index.remove(apps, editor)
    first_index.add(apps, editor)


class Migration(migrations.Migration):
    dependencies = [("orchestration", "0006_branches_and_trials")]
    operations = [migrations.RunPython(rebuild, restore)]
