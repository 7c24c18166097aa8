"""Tools know a file by its name, so each file that a member can read needs one of its own."""

from pathlib import PurePath

from .team_check import name_key


def distinct_name(name: str, taken: set[str], owner: str = "") -> str:
    """Adds it to `taken`. A name in use gets its `owner` or a number, as in “faq (team).md” or “image (2).png”."""
    path, number = PurePath(name), 1
    if owner and name_key(name) in taken:
        name = f"{path.stem} ({owner}){path.suffix}"
    while name_key(name) in taken:
        number += 1
        name = f"{path.stem} ({number}){path.suffix}"
    taken.add(name_key(name))
    return name
