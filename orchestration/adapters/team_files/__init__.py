"""Team files: our own format and AutoGen Studio's, as JSON or YAML."""

from . import autogen
from .documents import read_document
from .errors import FileError
from .schema import Reading, TeamEntry, read_own


def read_team(content: bytes) -> Reading:
    """The team in a file, with notes on what was left behind. Raises `FileError`."""
    document = read_document(content)
    return autogen.convert(document) if autogen.recognises(document) else Reading(read_own(document))


__all__ = ["FileError", "Reading", "TeamEntry", "read_team"]
