import sqlite3
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from orchestration.management import archive
from orchestration.management.archive_files import in_words


class Command(BaseCommand):
    help = "Save the database, the files and the secret key to one file. Teamsite may be running."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("target", nargs="?", type=Path, default=Path(), help="a folder or a new .zip file")
        parser.add_argument("--allow-missing-files", action="store_true", help="go on if stored files have been lost")

    def handle(self, *args: Any, target: Path, allow_missing_files: bool, **options: Any) -> None:
        if not archive.database_path().exists():
            raise CommandError(f"There is nothing to back up in {settings.DATA_DIR}. Check TEAMSITE_DATA_DIR.")
        if target.is_dir() or target.suffix.lower() != ".zip":
            target /= f"teamsite-{archive.timestamp()}.zip"
        if target.exists():
            raise CommandError(f"{target} already exists. Choose another name, or give a folder.")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            missing = archive.write_backup(target, allow_missing=allow_missing_files)
        except (OSError, sqlite3.Error) as problem:
            raise CommandError(f"Could not write {target}: {problem}") from None
        if missing:
            self.stdout.write(f"These files are missing: {in_words(missing)}.")
        self.stdout.write("Saved. The backup holds the key to your API keys, so keep it as private as they are:")
        self.stdout.write(str(target.resolve()))
