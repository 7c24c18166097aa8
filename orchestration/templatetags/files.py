"""Files in transcripts and in the Files panel."""

import difflib
import json
from pathlib import PurePath
from typing import Any

from django import template
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from orchestration.attachments.downloads import is_picture
from orchestration.conversations.sources import Marker, known_sources
from orchestration.engine.citations import may_cite
from orchestration.models import Attachment, Run
from orchestration.web import markdown
from orchestration.web.chat.transcript.run_view import RunView
from orchestration.web.files import grids, replies
from orchestration.web.markdown.files import may_link
from orchestration.web.sources.marks import with_marks
lazy from orchestration.web.markdown import code

from .ui import icon

register = template.Library()
register.filter(is_picture)
register.filter(grids.leading_table)

# Comparing is quadratic in the lines, and a transcript is drawn while other viewers wait.
MOST_LINES_COMPARED = 200
MOST_LINES_OF_A_DIFF = 2000
_SHEETS = {".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_LINE_KINDS = {"+": "ins", "-": "del", "@": "gap", "\\": "gap"}


@register.simple_tag
def reply(text: str, run: RunView | str = "", run_id: int | None = None, seq: int | None = None) -> SafeString:
    """In a transcript the `run` is at hand; elsewhere give its id. With its event's `seq`, its tables download."""
    if isinstance(run, RunView):
        table_url = _table_url(run.run.conversation_id, seq) if seq and "|" in text else ""
        marker = Marker(run.run, run.snapshot.sources, seq=None if run.is_in_the_result(text) else seq)
        return _with_sources(text, marker, run.snapshot.files, table_url)
    stored = Run.objects.filter(pk=run_id).first() if run_id and (may_link(text) or may_cite(text)) else None
    if stored is None:
        return markdown.render(text)
    marker = Marker(stored, known_sources(stored.conversation_id, [text]))
    return _with_sources(text, marker, replies.files_of(stored.conversation_id))


@register.simple_tag
def message(text: str, run: RunView) -> SafeString:
    """The user's own words, which are not checked."""
    return replies.reply_html(text, run.run, run.snapshot.files)


def _with_sources(text: str, marker: Marker, files: list[Attachment], table_url: str = "") -> SafeString:
    text, marks = with_marks(text, marker)
    return replies.reply_html(text, marker.run, files, table_url, marks)


def _table_url(conversation_id: int, seq: int) -> str:
    return reverse("exports:table", args=[conversation_id, seq, 0, "csv"]).replace("0.csv", "{number}.{kind}")


@register.filter
def pictures_left_out(text: str, run: RunView) -> list[dict]:
    return replies.pictures_left_out(text, run.run, run.snapshot.files)


@register.simple_tag
def file_icon(name: str) -> SafeString:
    return icon("image" if is_picture(name) else "sheet" if PurePath(name).suffix.lower() in _SHEETS else "file-text")


@register.filter
def texts_in(arguments: str) -> dict[str, str]:
    """Those of a tool call's arguments that are text."""
    try:
        given = json.loads(arguments).items()
    except ValueError, RecursionError, AttributeError:
        return {}
    return {name: value.encode(errors="replace").decode() for name, value in given if isinstance(value, str)}


@register.filter
def highlighted(text: str, language: str) -> SafeString:
    return mark_safe(code.code_html(text.strip("\n"), language))


@register.inclusion_tag("files/diff.html")
def diff(unified: str) -> dict[str, Any]:
    return _shown(unified.removesuffix("\n").split("\n")[2:])


@register.inclusion_tag("files/diff.html")
def replacement(old: str, new: str) -> dict[str, Any]:
    before, after = old.splitlines(), new.splitlines()
    if before != after and max(len(before), len(after)) <= MOST_LINES_COMPARED:
        return _shown(list(difflib.unified_diff(before, after, n=MOST_LINES_COMPARED))[3:])
    return _shown([*(f"-{line}" for line in before), *(f"+{line}" for line in after)])


def _shown(lines: list[str]) -> dict[str, Any]:
    marked = [(_LINE_KINDS.get(line[:1], ""), line) for line in lines[:MOST_LINES_OF_A_DIFF]]
    return {"lines": marked, "more": len(lines) - len(marked)}
