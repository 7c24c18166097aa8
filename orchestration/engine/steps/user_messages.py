"""Taking in the user's messages, with their attachments."""

from collections.abc import Container
from itertools import count

from ..entries import Entry
from ..events import Notice
from ..input_requests import AttachmentRef, UserMessage
from ..keys import Key
from ..ports import Attached
from .scope import Scope, together


async def read_message(scope: Scope, message: UserMessage) -> Entry:
    attached = await together(*(_read_attachment(scope, attachment) for attachment in message.attachments))
    images = tuple(each.image for each in attached if each.image)
    files, outlines = tuple(each.text for each in attached), tuple(each.outline for each in attached)
    return Entry(kind="user", text=message.text, files=files, outlines=outlines, images=images)


async def _read_attachment(scope: Scope, attachment: AttachmentRef) -> Attached:
    key = Key("attachment") / attachment.id
    if key not in scope.steps:
        attached = await scope.session.resources.read(attachment)
        problems = [Notice(key=key, text=attached.problem, level="warning")] if attached.problem else []
        remarks = [Notice(key=f"{key}/remark", text=attached.remark)] if attached.remark else []
        scope.record(key, "attachment", attached.model_dump(mode="json"), *problems, *remarks)
    attached = Attached.model_validate(scope.recall(key, "attachment"))
    if attached.problem:
        scope.fall_short(key, "attachment", attached.problem)
    return attached


async def unread_messages(scope: Scope, key: Key, already_read: int) -> list[UserMessage]:
    if key not in scope.steps:
        unread = (await scope.session.journal.messages())[already_read:]
        scope.record(key, "messages", [message.model_dump(mode="json") for message in unread])
        for number in range(already_read, already_read + len(unread)):
            scope.mark(_read_mark(number))
    return [UserMessage.model_validate(message) for message in scope.recall(key, "messages")]


def messages_read(step_keys: Container[str]) -> int:
    """How many of the messages sent during the run have reached a team."""
    return next(number for number in count() if _read_mark(number) not in step_keys)


def _read_mark(number: int) -> Key:
    return Key("read") / (number + 1)
