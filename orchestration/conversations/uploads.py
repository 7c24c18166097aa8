"""A message and its files in one go. A refusal leaves nothing behind."""

from collections.abc import Sequence

from django.core.files.uploadedfile import UploadedFile

from orchestration.attachments.attachments import attaching
from orchestration.models import Conversation, Run, Team, User, Workflow

from .conversations import delete_conversation, start_conversation
from .runs import Addressee, send_message


def send_with_uploads(
    user: User,
    conversation: Conversation,
    text: str,
    uploads: Sequence[UploadedFile],
    to: Addressee | None = None,
    idempotency_key: str = "",
) -> Run:
    with attaching(user, conversation, uploads) as attached:
        return send_message(user, conversation, text, attached, to=to, idempotency_key=idempotency_key)


def start_with_message(
    user: User, subject: Team | Workflow, text: str, uploads: Sequence[UploadedFile]
) -> Conversation:
    conversation = start_conversation(user, subject)
    try:
        send_with_uploads(user, conversation, text, uploads)
    except Exception:
        delete_conversation(user, conversation)
        raise
    return conversation
