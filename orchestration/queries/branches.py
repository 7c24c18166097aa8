"""The conversations that were forked from one another."""

from dataclasses import dataclass

from django.db.models import OuterRef, Subquery
from django.db.models.expressions import RawSQL

from orchestration.engine import events
from orchestration.models import Conversation, Event

_FAMILY = f"""
    WITH RECURSIVE ancestors(id, parent) AS (
        SELECT id, branched_from_id FROM {Conversation._meta.db_table} WHERE id = %s
        UNION SELECT c.id, c.branched_from_id FROM {Conversation._meta.db_table} c JOIN ancestors a ON c.id = a.parent
    ), family(id) AS (
        SELECT id FROM ancestors WHERE parent IS NULL
        UNION SELECT c.id FROM {Conversation._meta.db_table} c JOIN family f ON c.branched_from_id = f.id
    ) SELECT id FROM family
"""


@dataclass(frozen=True)
class Branch:
    conversation: Conversation
    name: str
    origin: str
    """Where it leaves its parent, in words."""


def branches_of(conversation: Conversation) -> list[Branch]:
    """Its whole family, itself included, oldest first. Empty when it is alone."""
    if conversation.branched_from_id is None and not conversation.branches.exists():
        return []
    point = Event.objects.filter(conversation=OuterRef("pk"), seq=OuterRef("branched_at_seq")).values("data")
    family = Conversation.objects.filter(pk__in=RawSQL(_FAMILY, [conversation.pk]), owner_id=conversation.owner_id)
    rows = list(family.defer("prelude").annotate(point=Subquery(point)).order_by("pk"))
    names = {row.pk: f"Branch {number}" if number else "Original" for number, row in enumerate(rows)}
    return [Branch(row, names[row.pk], _origin(names.get(row.branched_from_id or 0), row.point)) for row in rows]


def _origin(parent: str | None, point: dict[str, object] | None) -> str:
    if parent is None:
        return ""
    match point and events.parse_event(point):
        case events.UserMessageSent(text=text):
            return f"From {parent}, at your message “{text[:60]}{'…' * (len(text) > 60)}”"
        case events.TurnCompleted(member=member, edited=edited):
            return f"From {parent}, after {member}’s {'edited ' * edited}reply"
        case events.TurnFailed(member=member):
            return f"From {parent}, retrying {member}"
    return f"From {parent}"
