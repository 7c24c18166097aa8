"""A backup is one zip file laid out like the data folder: the database, the secret key and `files/`."""

import os
import shutil
import sqlite3
import zipfile
import zlib
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone

from teamsite.environment import DATABASE_FILE, KEY_FILE

FILES = "files"


def database_path() -> Path:
    if connection.vendor != "sqlite":
        raise CommandError(
            "This command is for the built-in SQLite database. With PostgreSQL, use pg_dump and pg_restore, "
            f"and keep {settings.MEDIA_ROOT} and the secret key with the dump."
        )
    return Path(connection.settings_dict["NAME"])


def timestamp() -> str:
    return f"{timezone.now():%Y-%m-%d-%H%M%S}"


def write_backup(target: Path) -> None:
    # Beside the target, so that the finished file appears there in one step.
    with TemporaryDirectory(dir=target.parent, prefix=".teamsite-") as folder:
        snapshot, draft = Path(folder, DATABASE_FILE), Path(folder, "backup.zip")
        with closing(sqlite3.connect(database_path(), timeout=30)) as database:
            # One read transaction: consistent, and writers carry on meanwhile.
            database.execute("VACUUM INTO ?", [str(snapshot)])
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.write(snapshot, DATABASE_FILE)
            archive.writestr(KEY_FILE, "\n".join(map(str, [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS])))
            _add_files(archive)
        draft.chmod(0o600)
        draft.replace(target)


def _add_files(archive: zipfile.ZipFile) -> None:
    root = Path(settings.MEDIA_ROOT)
    for folder, _, names in os.walk(root):
        for path in (Path(folder, name) for name in names):
            # Its conversation may have been deleted since the folder was listed.
            with suppress(FileNotFoundError):
                archive.write(path, Path(FILES, path.relative_to(root)))


def database_in_use() -> bool:
    if not database_path().exists():
        return False
    try:
        with closing(sqlite3.connect(database_path(), timeout=0)) as database:
            # In WAL mode this fails while any other connection is open, even an idle one.
            database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.DatabaseError as problem:
        return problem.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def restore_backup(source: Path) -> Path | None:
    """Nothing is touched until the backup has proved whole. Returns the folder that holds what it replaced."""
    with TemporaryDirectory(dir=settings.DATA_DIR, prefix=".restoring-") as folder:
        unpacked = Path(folder)
        _unpack(source, unpacked)
        aside = settings.DATA_DIR / f"before-restore-{timestamp()}"
        aside.mkdir(mode=0o700)
        places = _places()
        for name, place in places.items():
            if place.exists():
                shutil.move(place, aside / name)
        # The database goes last, so that an interrupted restore cannot be mistaken for a finished one.
        for name in (FILES, KEY_FILE, DATABASE_FILE):
            shutil.move(unpacked / name, places[name])
    if (aside / DATABASE_FILE).exists() or (aside / FILES).exists():
        return aside
    shutil.rmtree(aside)
    return None


def _places() -> dict[str, Path]:
    database = {DATABASE_FILE + ending: Path(f"{database_path()}{ending}") for ending in ("", "-wal", "-shm")}
    return {**database, KEY_FILE: settings.DATA_DIR / KEY_FILE, FILES: Path(settings.MEDIA_ROOT)}


def _unpack(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            if not {DATABASE_FILE, KEY_FILE} <= set(archive.namelist()):
                raise zipfile.BadZipFile("it holds no database or no key")
            archive.extractall(folder)
        with closing(sqlite3.connect(folder / DATABASE_FILE)) as database:
            if database.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise zipfile.BadZipFile("its database is damaged")
    except (zipfile.BadZipFile, zlib.error, EOFError, sqlite3.DatabaseError) as problem:
        raise CommandError(f"{source} is not a whole Teamsite backup: {problem}. Nothing was changed.") from None
    (folder / FILES).mkdir(exist_ok=True)
    for path in folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
