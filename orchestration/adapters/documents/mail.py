"""E-mail with its attachments, and web pages saved as one file, which have the same form."""

import email
import email.policy
import re
from collections.abc import Iterator
from typing import Any

lazy from oxmsg import Message

from . import html, markdown
from .omissions import Omissions
from .reading import ReadInner, Unreadable
from .text import read_text

_HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_NEXT_IN_MAILBOX = re.compile(rb"^From \S+ .*\d\d:\d\d.*\n", re.MULTILINE)


class Mail:
    def __init__(self, omissions: Omissions, read_inner: ReadInner) -> None:
        self._omissions, self._read_inner = omissions, read_inner

    def from_mime(self, data: bytes) -> str:
        sources = _NEXT_IN_MAILBOX.split(data) if _NEXT_IN_MAILBOX.match(data) else [data]
        messages = (email.message_from_bytes(source, policy=email.policy.default) for source in sources if source)
        return markdown.paragraphs(map(self._message, messages))

    def from_outlook(self, data: bytes) -> str:
        message = Message.load(data)
        recipients = ", ".join(f"{each.name} <{each.email_address}>" for each in message.recipients)
        sent = {name.title(): value for name, value in message.message_headers.items()}
        headers = {"To": recipients, "Date": message.sent_date, **sent, "From": message.sender}
        page = message.html_body or ""
        body = html.to_markdown(page, self._omissions) if page else message.body
        files = (
            self._attachment(each.file_name or "", each.file_bytes if each.attached_by_value else None)
            for each in message.attachments
            if f"cid:{each.file_name}" not in page
        )
        body = self._omissions.add("message text{s}") if body is None else body
        return markdown.paragraphs([_heading(headers | {"Subject": message.subject}), body, *files])

    def _message(self, message: Any) -> str:
        if message.get_content_type() in _ENCRYPTED:
            raise Unreadable("It is encrypted or sealed by a signature. Copy its text into a file and attach that.")
        is_saved_page = "To" not in message and any("Content-Location" in part for part in message.walk())
        heading = "" if is_saved_page else _heading({name: message[name] for name in _HEADERS})
        return markdown.paragraphs([heading, *self._texts(message)])

    def _texts(self, part: Any) -> Iterator[str]:
        kind, name = part.get_content_type(), part.get_filename() or ""
        if kind == "message/rfc822" and part.is_multipart():
            yield markdown.paragraphs(["[Attached message]", *map(self._message, part.get_payload())])
        elif part.get_content_maintype() == "message" and part.is_multipart():
            # A report on delivery, which is all headers.
            yield from (block.as_string().strip() for block in part.get_payload())
        elif part.is_multipart():
            for inner in _shown_parts(part):
                yield from self._texts(inner)
        elif kind in ("text/plain", "text/html") and not name:
            text = read_text(part.get_payload(decode=True), self._omissions, part.get_content_charset(""))
            yield html.to_markdown(text, self._omissions) if kind == "text/html" else text.strip()
        elif kind not in _SIGNATURES:
            yield self._attachment(name or kind, part.get_payload(decode=True))

    def _attachment(self, name: str, content: bytes | None) -> str:
        return f"[Attached file “{name}”]\n{self._read_inner(content or b'', name)}"


def _heading(headers: dict[str, object]) -> str:
    return "\n".join(f"{name}: {value}" for name in _HEADERS if (value := headers.get(name)))


def _shown_parts(holder: Any) -> list[Any]:
    parts = holder.get_payload()
    if holder.get_content_subtype() == "alternative":
        # The same text in several forms, of which the last is the fullest. An invitation stands beside them.
        forms = [part for part in parts if part.is_multipart() or part.get_content_subtype() in ("plain", "html")]
        return forms[-1:] + [part for part in parts if part not in forms]
    if holder.get_content_subtype() == "related" and (body := holder.get_body(("html",))):
        page = body.get_payload(decode=True)
        return [part for part in parts if body in part.walk() or not _is_resource(part, page)]
    return parts


def _is_resource(part: Any, page: bytes) -> bool:
    """A style sheet, or a picture whose place the page itself marks."""
    if part["Content-Location"]:
        return part.get_content_type() != "text/html"
    return bool(part["Content-ID"]) and f"cid:{part['Content-ID'].strip('<> ')}".encode() in page
