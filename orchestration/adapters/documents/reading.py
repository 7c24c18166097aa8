"""What the parsing subprocess and its parent agree on."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

READ_SECONDS = 60
MAX_MEMORY_BYTES = 1024 * 2**20
MAX_CHARACTERS = 30_000_000

READING_FILE = "reading.json"
TEXT_FILE = "text.txt"


@dataclass(frozen=True)
class Source:
    name: str
    url: str = ""
    """This and the rest are known only for a fetched page."""
    media_type: str = ""
    charset: str = ""


@dataclass(frozen=True)
class Reading:
    characters: int = 0
    image: str = ""
    """The name of a copy, beside the file, in a size and format that models take."""
    problem: str = ""
    """Why it cannot be read, and what to do."""
    caveat: str = ""
    """What is missing from the text, or may be wrong in it."""

    def keep_beside(self, original: Path) -> None:
        keep(original.with_name(READING_FILE), json.dumps(asdict(self)).encode())


@dataclass(frozen=True)
class Extracted:
    text: str = ""
    image: bytes = b""
    image_format: str = ""
    caveat: str = ""


class Unreadable(Exception):
    """The message gives the cause and the remedy."""


ENCRYPTED = "It is encrypted. Save a copy without the password and attach that."
CORRUPT = "It is corrupt or incomplete. Open it, save it again and attach the new copy."


def keep(path: Path, content: bytes) -> None:
    """All at once, since another worker may be reading the same file."""
    draft = path.with_name(f"draft-{os.urandom(8).hex()}")
    draft.write_bytes(content)
    draft.replace(path)
