"""Web addresses as they stand in a text, and whether two of them mean the same page."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

_PATH = r"""(?:[^\s<>"`\[\]|“”‘’«»*\\—…،؛؟।\u3000-\u303f\uff00-\uff20]|\\[_()&~#])*+"""
# Without a scheme, "Node.js/Express" must not count.
_BARE = r"(?<![_-])(?:[a-z\d-]{1,63}+\.){1,4}(?:com|org|edu|gov)(?:\.[a-z]{2})?/"
_DOI = r"10\.\d{4,9}/"
_ADDRESS = re.compile(rf"(?<![A-Za-z\d@/.-])(?:(?i:https?://|www\.|doi: ?{_DOI})|{_BARE})\w{_PATH}")
_LOOSE = re.compile(
    rf"{_ADDRESS.pattern}|(?<![A-Za-z\d_@/.-])(?:(?:[A-Za-z\d-]{{1,63}}+\.){{1,8}}[A-Za-z]{{2}}|{_DOI}){_PATH}"
)
_DOTTED_WORD = re.compile(r"(?<!\S)[^\s.]*+\.\S++")
# The next cell of a CSV row, a possessive, or words in a script that has no spaces.
_RUN_ON = re.compile(r"[,;'](?!_)|(?<=[A-Za-z\d])[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]")
_TRACKING = re.compile(r"(?:utm_\w+|\w{1,4}clid|srsltid|mc_[ce]id|ref|ref_src)=")


def has_address(text: str) -> bool:
    return bool(_ADDRESS.search(text))


def addresses(text: str, pattern: re.Pattern[str] = _ADDRESS) -> Iterator[tuple[int, int]]:
    """Where each starts and ends, without the punctuation around it."""
    for found in pattern.finditer(text):
        address, depth = found[0], 0
        for bracket in re.finditer(r"[()]", address):
            depth += 1 if bracket[0] == "(" else -1
            if depth < 0:
                address = address[: bracket.start()]
                break
        yield found.start(), found.start() + len(address.rstrip(".,;:!?'_~\\"))


def pages_named(text: str) -> set[str]:
    """However loosely, as people and tools write them."""
    words = " ".join(dict.fromkeys(_DOTTED_WORD.findall(text))).replace("\\/", "/").replace("\\u0026", "&")
    return {page for start, end in addresses(words, _LOOSE) for page in pages_meant(words[start:end])}


def pages_meant(address: str) -> tuple[str, str]:
    """Where it ends cannot always be told."""
    return same_page(address), same_page(_RUN_ON.split(address, maxsplit=1)[0])


def same_page(address: str) -> str:
    address = re.sub(rf"^(?:doi: ?)?(?={_DOI})", "doi.org/", address, flags=re.I)
    address = re.sub(r"^(?:https?://)?(?:www\.)?|\\|(?<=&)amp;|#.*", "", address, flags=re.I)
    place, _, query = address.partition("?")
    host, _, path = place.partition("/")
    asked = sorted(each for each in query.split("&") if each and not _TRACKING.match(each))
    return unquote(f"{host.lower()}/{path.rstrip('/')}?{'&'.join(asked)}")
