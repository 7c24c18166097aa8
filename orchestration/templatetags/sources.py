"""Lists of sources."""

from collections.abc import Sequence
from typing import Any

from django import template

from orchestration.conversations.sources import references
from orchestration.engine.sources import Source
from orchestration.models import Run
from orchestration.runtime.resources.sources import Reference, reference

register = template.Library()


@register.inclusion_tag("sources/list.html")
def source_list(run: Run) -> dict[str, Any]:
    listed = references(run)
    return {"cited": [each for each in listed if each.cited], "others": [each for each in listed if not each.cited]}


@register.filter
def as_references(sources: Sequence[Source], run: Run) -> list[Reference]:
    return [reference(source, run.conversation_id) for source in sources]
