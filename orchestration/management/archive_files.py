"""The stored files that a snapshot of the database needs. A backup has them all, or says which it lacks."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from django.conf import settings

from orchestration.models import Attachment

_NAMED_AT_MOST = 5


def in_words(names: list[str]) -> str:
    listed = ", ".join(f"“{name}”" for name in names[:_NAMED_AT_MOST])
    return f"{listed} and {len(names) - _NAMED_AT_MOST} more" if len(names) > _NAMED_AT_MOST else listed


def listed_in(database: Path) -> dict[str, str]:
    """Each file's name, under the name of its folder."""
    with closing(sqlite3.connect(database, timeout=30)) as connection:
        return dict(connection.execute(f'SELECT "key", "name" FROM {Attachment._meta.db_table}'))


def missing_from(root: Path, files: dict[str, str]) -> list[str]:
    return [name for key, name in files.items() if not (root / key / Attachment.ORIGINAL).is_file()]


def copy_files(keys: set[str], root: Path, live_database: Path) -> bool:
    """Into `root`, where those of an earlier attempt are kept. False if one was deleted before it had been copied."""
    copied = [key for key in keys if _copy(Path(settings.MEDIA_ROOT, key), root / key)]
    # A folder is erased only after its row has gone, so the copy of one that still has its row is whole.
    deleted = set(copied) - listed_in(live_database).keys()
    for key in deleted:
        shutil.rmtree(root / key)
    return not deleted


def _copy(folder: Path, copy: Path) -> bool:
    if copy.exists():
        return False
    copy.mkdir(parents=True)
    with suppress(FileNotFoundError):
        for path in filter(Path.is_file, folder.iterdir()):
            # What is being read from the file comes and goes under temporary names.
            with suppress(FileNotFoundError):
                path.copy_into(copy)
    return True
