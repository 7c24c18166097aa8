"""A preview's text or table, as HTML."""

import re
from functools import partial
from html import escape

from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from orchestration.adapters.documents.illustrations import PICTURE
from orchestration.adapters.text_files import suffix_of
from orchestration.attachments.previews import Preview
from orchestration.models import Attachment, Conversation
from orchestration.web.markdown import render_linked
from orchestration.web.markdown.files import FileLink
lazy from orchestration.web.markdown import code

from .replies import files_of, reply_html

_LANGUAGES = {".svg": "xml", ".yml": "yaml", ".htm": "html", ".jsonl": "json", ".ipynb": "json", ".mjs": "js"}
_FIGURE = re.compile(r"[-+−(]?[$€£¥]?\d[\d.,' ]*\s?[%€)]?")


def contents(conversation: Conversation, file: Attachment, preview: Preview) -> SafeString:
    match preview.kind:
        case "markdown":
            return reply_html(preview.text, None, files_of(conversation.pk))
        case "document":
            return render_linked(preview.text, partial(_picture, conversation, file))
        case "text":
            suffix = suffix_of(file.name)
            return mark_safe(code.code_html(preview.text, _LANGUAGES.get(suffix, suffix[1:])))
    return mark_safe("".join(_row(number, cells) for number, cells in enumerate(preview.rows, 1)))


def _picture(conversation: Conversation, file: Attachment, name: str) -> FileLink | None:
    if not PICTURE.fullmatch(name):
        return None
    return FileLink(reverse("files:picture", args=[conversation.pk, file.pk, name]), name, is_picture=True)


def _row(number: int, cells: list[str]) -> str:
    """A template would take a second over 10,000 cells."""
    drawn = (f"<td{' class="num"' if _FIGURE.fullmatch(cell) else ''}>{escape(cell)}</td>" for cell in cells)
    return f'<tr><th scope="row">{number}</th>{"".join(drawn)}</tr>'
