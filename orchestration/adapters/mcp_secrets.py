"""Which of an MCP server's variables and headers are secrets, and which are settings that a result may well mention."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r"(?:\w*(?:key|token|secret|passw(?:or)?d|passphrase|passcode|cookie|credential|authori[sz]ation)"
    r"|(?:db|pg|smtp)?pass|o?auth|authentication|bearer|cred|dsn|jwt|pat|pw|pwd|session|sig|signature|webhook)s?"
)
_ABOUT_A_SECRET = {
    *("dir", "domain", "email", "enabled", "endpoint", "file", "host", "issuer", "limit", "method", "mode", "name"),
    *("path", "provider", "region", "scope", "scopes", "timeout", "ttl", "type", "uri", "url", "user", "username"),
}
_IN_AN_ADDRESS = re.compile(r"://[^/\s:@]*:([^/\s]+)@|://([^/\s:@]{20,})@")
_AFTER_A_SCHEME = re.compile(r"\b(?:Bearer|Basic|Token) +([^\s\"']+)", re.IGNORECASE)
_PAIR = re.compile(r"""(?<![\w-])([\w-]++)["']?\s*[=:]\s*+["']?+(?!//|(?i:Bearer|Basic|Token)\ )([^\s"'&;,]+)""")


def secrets_in(name: str, value: str) -> Iterator[str]:
    """The value if its name says so, and any password or token inside it, as in an address or a connection string."""
    if _names_a_secret(name):
        yield value
    for found in _IN_AN_ADDRESS.finditer(value):
        password = found[1] or found[2]
        yield from (password, unquote(password))
    yield from _AFTER_A_SCHEME.findall(value)
    yield from (inner for key, inner in _PAIR.findall(value) if _names_a_secret(key))


def _names_a_secret(name: str) -> bool:
    """By whole words, so that GIT_AUTHOR_NAME and KEYBOARD are none, and nor is SSH_KEY_PATH."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not any(map(_SECRET_WORD.fullmatch, words)) or "max" in words:
        return False
    # A webhook's address is its secret.
    return words[-1] not in _ABOUT_A_SECRET or "webhook" in words
