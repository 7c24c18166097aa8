import re
from typing import NamedTuple

_LINK = re.compile(r"\][(:]")


class FileLink(NamedTuple):
    url: str
    name: str
    is_picture: bool
    id: int | None = None
    """Of a stored file, whose preview a click on the picture opens."""


def may_link(text: str) -> bool:
    """Cheap, so that most texts need neither a second parse nor a query."""
    return bool(_LINK.search(text))
