"""The files that go into a run, and those that come out of it."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile, UploadedFile
from django.core.management import CommandError

from orchestration.attachments.downloads import name_on_disk
from orchestration.conversations.reports import Report
from orchestration.engine.limits import MAX_ATTACHMENT_BYTES
from orchestration.models import Attachment
from orchestration.runtime.resources.stored_files import distinct_name


def upload(path: Path) -> UploadedFile:
    try:
        with path.open("rb") as file:
            # One byte more is enough for it to be refused.
            return SimpleUploadedFile(Attachment.tidy_name(path.name), file.read(MAX_ATTACHMENT_BYTES + 1))
    except OSError as error:
        raise CommandError(f"“{path}” cannot be attached: {error.strerror}.") from None


def prepare(folder: Path) -> None:
    """Before anything is paid for."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise CommandError(f"Files cannot be saved in “{folder}”: {error.strerror}.") from None


def save(report: Report, folder: Path | None) -> list[dict[str, Any]]:
    """The report's files, each with its `path`, or with the `error` that kept it from being saved."""
    stored = Attachment.objects.in_bulk([file["id"] for file in report.files])
    saved = []
    for file in report.files:
        try:
            folder = folder or _new(Path.cwd(), f"teamsite-run-{report.run.pk}", Path.mkdir)
            saved.append(file | {"path": str(_copy(stored[file["id"]], folder).absolute()), "error": None})
        except (OSError, KeyError) as error:
            saved.append(file | {"path": None, "error": getattr(error, "strerror", "It is no longer stored")})
    return saved


def _copy(file: Attachment, folder: Path) -> Path:
    def write(path: Path) -> None:
        target = path.open("xb")
        try:
            with target, file.path.open("rb") as source:
                shutil.copyfileobj(source, target)
        except BaseException:
            path.unlink()
            raise

    return _new(folder, _harmless_name(file.name), write)


def _new(folder: Path, name: str, make: Callable[[Path], None]) -> Path:
    """`make` refuses a name that is in use, even by a link, and then the next is tried."""
    tried: set[str] = set()
    while True:
        with suppress(FileExistsError):
            make(path := folder / distinct_name(name, tried))
            return path


def _harmless_name(given: str) -> str:
    """A model chose it. A hidden file such as .env changes what programs do, and -rf would pass for an option."""
    return name_on_disk(f"_{given}" if given.startswith((".", "-")) else given)
