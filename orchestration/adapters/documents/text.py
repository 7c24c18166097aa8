import codecs
import json
import os
import re
from functools import partial
from typing import NamedTuple

lazy import chardet

from .omissions import Omissions
from .reading import UNKNOWN_KIND, Unreadable

CODE_PAGE_VARIABLE = "TEAMSITE_CODE_PAGE"

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Windows writes them in the code page of DOS.
_IN_ZIP_NAMES = ["utf-8", "cp850", "cp852", "cp866", "gb18030", "cp932", "cp949", "big5"]
_JSON_ESCAPES = re.compile(r"\\\\|((?:\\u(?!00[0-9])[0-9a-fA-F]{4})+)")
_AS_BROWSERS_DO = {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949", "ascii": ""}


class Decoded(NamedTuple):
    text: str
    remark: str
    """Names the code page, if that was a guess or did not fit."""


def decoded(data: bytes, charset: str = "") -> Decoded:
    """All text that users give as bytes comes through here. `charset` is what its sender declared, if anything."""
    declared = _codec(charset)
    # With those of DOS, old Macs and mainframes as well, “£45” in a line of English is taken for “ú45”.
    era = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    detect = partial(chardet.detect, encoding_era=era, max_bytes=len(data) or 1, include_encodings=_chosen_by_admin())
    encoding = declared or detect(data)["encoding"]
    if not encoding:
        raise Unreadable(UNKNOWN_KIND)
    certain = declared or encoding.lower().startswith(("ascii", "utf"))
    remark = "" if certain else f"It was read as {encoding}. If any letters look wrong, save it as UTF-8."
    text = data.decode(encoding, errors="replace")
    if certain and "\ufffd" in text:
        remark = f"Some of it could not be read as {encoding}, and shows as “\ufffd”."
    return Decoded(text, remark)


def read_text(data: bytes, omissions: Omissions, charset: str = "") -> str:
    text, remark = decoded(data, charset)
    omissions.remark_that(remark)
    return text


def decoded_zip_names(names: list[bytes]) -> list[str]:
    """They are judged together, since each is short."""
    encoding = chardet.detect(b"\n".join(names), include_encodings=_IN_ZIP_NAMES)["encoding"]
    return [name.decode(encoding or "cp437", errors="replace") for name in names]


def _chosen_by_admin() -> list[str] | None:
    chosen = os.environ.get(CODE_PAGE_VARIABLE, "").strip()
    if chosen and not _codec(chosen):
        raise Unreadable(f"An admin must set {CODE_PAGE_VARIABLE} to a code page, such as cp1252, or unset it.")
    return [*_UNICODE, _codec(chosen)] if chosen else None


def _codec(label: str) -> str:
    """An unknown label counts as none."""
    try:
        name = codecs.lookup(label).name
    except LookupError:
        return ""
    return _AS_BROWSERS_DO.get(name, name)


def unescaped(json_text: str) -> str:
    """Many programs write every letter beyond ASCII as an escape, which no search would find."""
    return _JSON_ESCAPES.sub(lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], json_text)
