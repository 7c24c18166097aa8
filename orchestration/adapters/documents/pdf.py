import io
import time
from itertools import takewhile

from .reading import ENCRYPTED, READ_SECONDS, Extracted, Unreadable


def extract(data: bytes) -> Extracted:
    from pypdf import PdfReader

    document = PdfReader(io.BytesIO(data))
    # Many PDFs are encrypted only to restrict editing, and open with an empty password.
    if document.is_encrypted and not document.decrypt(""):
        raise Unreadable(ENCRYPTED)
    deadline = time.monotonic() + READ_SECONDS * 0.75
    in_time = takewhile(lambda _: time.monotonic() < deadline, document.pages)
    pages = {number: page.extract_text().strip() for number, page in enumerate(in_time, 1)}
    if not any(pages.values()):
        raise Unreadable(
            "It has no text, so it is probably scanned. Run it through OCR, or attach its pages as images."
        )
    text = "\n\n".join(f"[Page {number}]\n{content}" for number, content in pages.items() if content)
    fields = (document.get_fields() or {}).items()
    if filled := [f"{name}: {field.value}" for name, field in fields if field.value and field.field_type != "/Sig"]:
        text += "\n\n[Form fields]\n" + "\n".join(filled)
    caveat = _caveat([number for number, content in pages.items() if not content])
    if len(pages) < len(document.pages):
        caveat += f" There was time for only the first {len(pages)} of its {len(document.pages)} pages."
    return Extracted(text, caveat=caveat.strip())


def _caveat(textless: list[int]) -> str:
    if not textless:
        return ""
    listed = ", ".join(map(str, textless[:20])) + (f" and {len(textless) - 20} more" if len(textless) > 20 else "")
    return f"Pages with no text, which may be scanned, were left out: {listed}."
