"""The file that a link or a picture in a reply leads to."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from orchestration.engine.spec.fields import name_key
from orchestration.models import Attachment, Run

_ON_THE_WEB = re.compile(r"https?:|//", re.IGNORECASE)
_BY_ID = re.compile(r"(?:\w+:)?/?(?:api/v1/)?files/(\d+)/?")


def linked_file(target: str, run: Run | None, files: Sequence[Attachment]) -> Attachment | None:
    """`files` are all the conversation's, oldest first. Models invent folders and schemes, so only the name counts.

    It means the version that the run wrote, or else the one that the run found, so that an answer never changes.
    With no run, it means the current one.
    """
    if _ON_THE_WEB.match(target):
        return None
    if by_id := _BY_ID.fullmatch(target):
        return next((file for file in files if str(file.pk) == by_id[1]), None)
    spellings = (unquote(target), target, unquote(re.split(r"[?#]", target)[0]), unquote(target.partition(":")[2]))
    for name in (name_key(re.split(r"[/\\]", spelling)[-1]) for spelling in spellings):
        if versions := [file for file in files if name_key(file.name) == name]:
            if run is None:
                return versions[-1]
            written = {file["id"] for file in run.files}
            seen = [file for file in versions if file.pk in written or file.created_at <= run.created_at]
            return seen[-1] if seen else versions[0]
    return None
