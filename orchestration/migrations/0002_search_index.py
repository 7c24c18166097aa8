"""Trigram indexes over what was said. They only narrow a search, so a database that lacks them is merely slower.

SQLite drops the triggers when a migration rebuilds the events table: such a migration must run `remove` and `add` again.
"""

from contextlib import suppress

from django.db import DatabaseError, migrations, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

SEARCHED = "type IN ('user_message', 'turn_completed', 'output')"


def _text(row: str) -> str:
    # With the padding, every character begins a trigram, so words of one or two can be found too.
    return f"json_extract({row}.data, '$.text') || '  '"


INDEX = f"INSERT INTO search_index (rowid, text) SELECT new.id, {_text('new')} WHERE new.{SEARCHED};"
FORGET = (
    f"INSERT INTO search_index (search_index, rowid, text) SELECT 'delete', old.id, {_text('old')} WHERE old.{SEARCHED};"
)

ADD = {
    "sqlite": [
        "CREATE VIRTUAL TABLE search_index USING fts5(text, content='', detail=none, columnsize=0, tokenize=trigram)",
        "CREATE VIRTUAL TABLE search_trigrams USING fts5vocab(search_index, row)",
        f"CREATE TRIGGER search_insert AFTER INSERT ON orchestration_event WHEN new.{SEARCHED} BEGIN {INDEX} END",
        f"CREATE TRIGGER search_delete AFTER DELETE ON orchestration_event WHEN old.{SEARCHED} BEGIN {FORGET} END",
        f"CREATE TRIGGER search_update AFTER UPDATE ON orchestration_event BEGIN {FORGET} {INDEX} END",
        f"INSERT INTO search_index (rowid, text) SELECT id, {_text('e')} FROM orchestration_event e WHERE {SEARCHED}",
    ],
    "postgresql": [
        "CREATE EXTENSION IF NOT EXISTS pg_trgm",
        f"CREATE INDEX search_index ON orchestration_event USING gin ((data ->> 'text') gin_trgm_ops) WHERE {SEARCHED}",
    ],
}
REMOVE = {
    "sqlite": [
        *(f"DROP TRIGGER IF EXISTS search_{change}" for change in ("insert", "delete", "update")),
        "DROP TABLE IF EXISTS search_trigrams",
        "DROP TABLE IF EXISTS search_index",
    ],
    "postgresql": ["DROP INDEX IF EXISTS search_index"],
}


def add(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    # SQLite before 3.34 has no trigram tokenizer, and a PostgreSQL role may not be allowed the extension.
    with suppress(DatabaseError), transaction.atomic(editor.connection.alias):
        for statement in ADD[editor.connection.vendor]:
            editor.execute(statement)


def remove(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in REMOVE[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("orchestration", "0001_initial")]
    operations = [migrations.RunPython(add, remove)]
