import json
import os
import re
from functools import partial

lazy import chardet
lazy import trafilatura

from .reading import Extracted, Source, Unreadable

UNKNOWN_KIND = "It is not a kind of file that can be read. Use text, Markdown, CSV, JSON, PDF, Word, Excel or an image."

CODE_PAGE_VARIABLE = "TEAMSITE_CODE_PAGE"
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
_CODE_PAGES = [*(f"cp{number}" for number in (874, 932, 949, *range(1250, 1258))), "gb18030", "big5"]
# With these two among them, a Western list of names would often pass for Czech or Latvian, and “£5” for “Ł5”.
_DETECTED_CODE_PAGES = [page for page in _CODE_PAGES if page not in ("cp1250", "cp1257")]
_JSON_ESCAPES = re.compile(r"\\\\|((?:\\u(?!00[0-9])[0-9a-fA-F]{4})+)")


def decoded(data: bytes, charset: str = "") -> Extracted:
    chosen = os.environ.get(CODE_PAGE_VARIABLE, "").strip().lower()
    if chosen and chosen not in _CODE_PAGES:
        raise Unreadable(f"An admin must set {CODE_PAGE_VARIABLE} to one of {', '.join(_CODE_PAGES)}, or unset it.")
    candidates = _UNICODE + ([chosen] if chosen else _DETECTED_CODE_PAGES)
    # The escape character of a log's colour codes would make it pass for binary.
    sample = data.replace(b"\x1b", b" ")
    detect = partial(chardet.detect, max_bytes=len(data) or 1, include_encodings=candidates)
    encoding = charset or detect(sample, no_match_encoding=chosen or "cp1252")["encoding"]
    if not encoding:
        raise Unreadable(UNKNOWN_KIND)
    certain = charset or encoding.lower() in _UNICODE
    caveat = "" if certain else f"It was read as {encoding}. If any letters look wrong, save it as UTF-8."
    return Extracted(data.decode(encoding, errors="replace"), caveat=caveat)


def unescaped(json_text: str) -> str:
    """Many programs write every letter beyond ASCII as an escape, which no search would find."""
    return _JSON_ESCAPES.sub(lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], json_text)


def web_page(data: bytes, source: Source) -> Extracted:
    """The main content as Markdown, without menus and footers."""
    page = trafilatura.load_html(decoded(data, source.charset).text if source.charset else data)
    title = "" if page is None else " ".join(page.findtext(".//title", "").split())
    content = trafilatura.extract(page, source.url, output_format="markdown", include_links=True, favor_recall=True)
    if not content:
        raise Unreadable("It holds no readable text. It may need JavaScript or a sign-in.")
    return Extracted(f"Title: {title}\n\n{content}" if title else content)
