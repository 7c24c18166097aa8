"""A preview's text or table, as HTML."""

from functools import partial

from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from orchestration.adapters.documents.illustrations import PICTURE
from orchestration.adapters.text_files import suffix_of
from orchestration.attachments.previews import Preview
from orchestration.models import Attachment, Conversation
from orchestration.web.markdown import render_linked
from orchestration.web.markdown.files import FileLink
lazy from orchestration.web.markdown import code

from .grids import grid
from .replies import files_of, reply_html

_LANGUAGES = {".svg": "xml", ".yml": "yaml", ".htm": "html", ".jsonl": "json", ".ipynb": "json", ".mjs": "js"}


def contents(conversation: Conversation, file: Attachment, preview: Preview) -> SafeString:
    match preview.kind:
        case "markdown":
            return reply_html(preview.text, None, files_of(conversation.pk))
        case "document":
            return render_linked(preview.text, partial(_picture, conversation, file))
        case "text":
            suffix = suffix_of(file.name)
            return mark_safe(code.code_html(preview.text, _LANGUAGES.get(suffix, suffix[1:])))
    return grid(preview.rows)


def _picture(conversation: Conversation, file: Attachment, name: str) -> FileLink | None:
    if not PICTURE.fullmatch(name):
        return None
    return FileLink(reverse("files:picture", args=[conversation.pk, file.pk, name]), name, is_picture=True)
