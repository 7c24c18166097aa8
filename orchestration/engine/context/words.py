"""Splitting text in any script into the words that a search compares."""

import re
import unicodedata
from operator import add

# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, and Korean joins particles to its words.
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3]+)")
_IDEOGRAPH = re.compile("[\u3400-\u9fff]")
# Those of Latin, Greek, Hebrew and Arabic, and invisible joiners. Russian's й is a letter of its own.
_ACCENTS = re.compile("[\u0300-\u0305\u0307-\u036f\u05b0-\u05bd\u0640\u064b-\u0652\xad\u200c\u200d]|\u0306(?<!и.)")
_STROKED = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "œ": "oe", "æ": "ae"}
_STROKED_LETTER = re.compile(f"[{''.join(_STROKED)}]")
# To `\w`, the vowel signs of India's scripts are no letters.
_WORD = re.compile(r"[\w\u0900-\u0963\u0971-\u0dff]+")
_DIGIT = re.compile(r"\d")
_CODE = re.compile(r"\b\w++(?:[-/.,]\w++)++")
_PART = re.compile(r"\d+|\D+")


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _STROKED_LETTER.sub(lambda letter: _STROKED[letter[0]], bare))


def words(text: str) -> list[str]:
    """Without case or accents, in no order. "AB-12" gives "ab", "12" and "ab12". Unspaced scripts give pairs."""
    pieces = _UNSPACED.split(folded(text).replace("_", "-"))
    spaced = " ".join(pieces[::2])
    found = _WORD.findall(spaced)
    if _DIGIT.search(spaced):
        found += [part for word in found if not (word.isalpha() or word.isdigit()) for part in _parts(word)]
        found += ["".join(_WORD.findall(code)) for code in _CODE.findall(spaced) if _DIGIT.search(code)]
    for run in pieces[1::2]:
        found += [*map(add, run, run[1:], strict=False), *_IDEOGRAPH.findall(run)] or [run]
    return found


def _parts(word: str) -> list[str]:
    parts = _PART.findall(word)
    return parts if 1 < len(parts) <= 3 else []
