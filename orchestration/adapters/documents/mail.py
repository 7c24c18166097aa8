"""E-mail with its attachments, and web pages saved as one file, which have the same form."""

import email
import email.policy
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

lazy import olefile
lazy from oxmsg import Message
lazy from oxmsg.attachment import Attachment
lazy from oxmsg.domain.constants import PID_HTML
lazy from oxmsg.storage import Storage

from . import html, markdown
from .omissions import OBJECT, Omissions
from .reading import ReadInner, Unreadable
from .text import read_text

_HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_PROPERTIES = "__properties_version1.0"
_BOUNDARY = re.compile(rb"^--(\S+)\r?\nContent-", re.MULTILINE | re.IGNORECASE)
_NEXT_IN_MAILBOX = re.compile(rb"^From \S+ .*\d\d:\d\d.*\n", re.MULTILINE)


class Mail:
    def __init__(self, omissions: Omissions, read_inner: ReadInner) -> None:
        self._omissions, self._read_inner = omissions, read_inner

    def from_mime(self, data: bytes) -> str:
        sources = _NEXT_IN_MAILBOX.split(data) if _NEXT_IN_MAILBOX.match(data) else [data]
        messages = (email.message_from_bytes(source, policy=email.policy.default) for source in sources if source)
        return markdown.paragraphs(map(self._message, messages))

    def from_outlook(self, data: bytes) -> str:
        return self._outlook_message(Storage.from_ole(olefile.OleFileIO(io.BytesIO(data))))

    def _outlook_message(self, storage: Any) -> str:
        message = Message(storage)
        recipients = ", ".join(f"{each.name} <{each.email_address}>" for each in message.recipients)
        sent = {name.title(): value for name, value in message.message_headers.items()}
        headers = {"To": recipients, "Date": message.sent_date, **sent, "From": message.sender}
        stored = message.properties.binary_prop_value(PID_HTML)
        # The library gives up at the first byte that does not fit the code page.
        page = (
            read_text(stored, self._omissions, message.properties.body_encoding) if stored else message.html_body or ""
        )
        body = html.to_markdown(page, self._omissions) if page else message.body
        files = (self._outlook_attachment(each, page) for each in storage.iter_attachment_storages())
        body = self._omissions.add("message text{s}") if body is None else body
        return markdown.paragraphs([_heading(headers | {"Subject": message.subject}), body, *files])

    def _outlook_attachment(self, storage: Any, page: str) -> str:
        attachment = Attachment(storage)
        if attachment.file_bytes is not None or not storage.storages:
            name = attachment.file_name or ""
            return "" if name and f"cid:{name}" in page else self._attachment(name, attachment.file_bytes)
        inner = storage.storages[0]
        if not any(stream.name == _PROPERTIES for stream in inner.streams):
            return self._omissions.add(OBJECT)
        # The header of an attached message's properties is eight bytes shorter than the library expects.
        streams = (
            replace(each, bytes_=bytes(8) + each.bytes_) if each.name == _PROPERTIES else each for each in inner.streams
        )
        return markdown.paragraphs(
            ["[Attached message]", self._outlook_message(replace(inner, streams=tuple(streams)))]
        )

    def _message(self, message: Any) -> str:
        if message.get_content_type() in _ENCRYPTED:
            raise Unreadable("It is encrypted or sealed by a signature. Copy its text into a file and attach that.")
        is_saved_page = "To" not in message and any("Content-Location" in part for part in message.walk())
        heading = "" if is_saved_page else _heading(dict(self._headers(message)))
        return markdown.paragraphs([heading, *self._texts(message)])

    def _headers(self, message: Any) -> Iterator[tuple[str, str]]:
        """Older programs write them in a code page, with no word of which."""
        for name, value in reversed(list(message.raw_items())):
            if name.title() in _HEADERS:
                written = value.encode(errors="surrogateescape")
                yield name.title(), value if value.isascii() else read_text(written, self._omissions)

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
        elif part.get_content_maintype() == "multipart":
            yield from self._texts(_with_true_boundary(part))
        elif kind in ("text/plain", "text/html") and not name:
            text = read_text(part.get_payload(decode=True), self._omissions, part.get_content_charset(""))
            yield html.to_markdown(text, self._omissions) if kind == "text/html" else text.strip()
        elif kind not in _SIGNATURES:
            yield self._attachment(name or kind, part.get_payload(decode=True))

    def _attachment(self, name: str, content: bytes | None) -> str:
        return f"[Attached file “{name}”]\n{self._read_inner(content or b'', name)}"


def _heading(headers: dict[str, object]) -> str:
    """Each is decoded as free text, as a subject is, since parsing would drop what is no valid address or date."""
    values = {name: " ".join(str(headers.get(name) or "").split()) for name in _HEADERS}
    return "\n".join(
        f"{name}: {email.policy.default.header_factory('Subject', value)}" for name, value in values.items() if value
    )


def _with_true_boundary(part: Any) -> Any:
    """For a part whose header names another boundary than the one between its parts."""
    content = part.get_payload(decode=True) or b""
    found = _BOUNDARY.search(content)
    header = b'Content-Type: %s; boundary="%s"' % (part.get_content_type().encode(), found[1]) if found else b""
    mended = email.message_from_bytes(header + b"\n\n" + content, policy=email.policy.default)
    return mended if mended.is_multipart() else email.message_from_bytes(b"\n" + content, policy=email.policy.default)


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
