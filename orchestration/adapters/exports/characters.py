"""What both file formats ask of text."""

import re
from unicodedata import combining, east_asian_width

_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def fit_for_xml(text: str) -> str:
    return _FORBIDDEN.sub("\ufffd", text)


def width(text: str) -> int:
    """In Latin letters."""
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(letter) in "WF" else not combining(letter) for letter in text)
