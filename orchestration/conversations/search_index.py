"""Uses SQLite's trigram index to spare a search most rows. PostgreSQL picks its own index unasked."""

import string

from django.db import connection
from django.db.models import Func, IntegerField, QuerySet, Subquery, Value

from orchestration.models import Conversation, Event

_MOST_ALTERNATIVES = 300
_EVERYWHERE = frozenset(string.ascii_letters + string.digits)


class _Matching(Func):
    template = "(SELECT rowid FROM search_index WHERE search_index MATCH %(expressions)s)"
    arg_joiner = " AND +rowid IN "
    output_field = IntegerField()


def narrowed(conversations: QuerySet[Conversation], words: list[str]) -> QuerySet[Event]:
    """The events of these conversations that may hold all the words."""
    events = Event.objects.filter(conversation__in=conversations)
    if connection.vendor != "sqlite" or "search_index" not in connection.introspection.table_names():
        return events
    # Given a list of ids, which indexes alone supply, SQLite reads the newest first and stops when the page is full.
    ids, expression = Subquery(events.values("pk")), _expression(words)
    return Event.objects.filter(pk__in=_Matching(Value(expression), ids) if expression else ids)


def _expression(words: list[str]) -> str:
    clauses = [_quoted(word[at : at + 3]) for word in words for at in range(len(word) - 2)]
    # A lone Latin letter or digit is in nearly every message, so looking it up would only take time.
    for word in [word for word in words if len(word) < 3 and word not in _EVERYWHERE][:3]:
        alternatives = _trigrams_beginning(word) or [word.ljust(3)]
        # A word that begins more trigrams than this is common, and a scan soon fills the page.
        if len(alternatives) < _MOST_ALTERNATIVES:
            clauses.append(f"({' OR '.join(map(_quoted, alternatives))})")
    return " AND ".join(clauses)


def _quoted(trigram: str) -> str:
    return '"' + trigram.replace('"', '""') + '"'


def _trigrams_beginning(word: str) -> list[str]:
    folded = "".join(letter.casefold() if len(letter.casefold()) == 1 else letter for letter in word)
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT term FROM search_trigrams WHERE term >= %s AND term < %s LIMIT %s",
            [folded, folded + "\U0010ffff", _MOST_ALTERNATIVES],
        )
        return [term for (term,) in cursor.fetchall()]
