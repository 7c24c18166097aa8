"""A turn that reads new files, and makes them searchable by their keywords."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Sum

from orchestration.adapters.documents import reader
from orchestration.adapters.documents.reading import READERS_VERSION, Reading, Source
from orchestration.adapters.search import INDEX_VERSION
from orchestration.engine.limits import MAX_PASSAGES
from orchestration.models import Attachment, Document, Segment

from .batches import batches
from .segments import Cut, Text, cut
from .turns import TURN_SIZES, Turn

VERSION = READERS_VERSION + INDEX_VERSION
"""Both only rise, so their sum rises with either."""
NO_ROOM = f"It would take the knowledge base over the limit of {MAX_PASSAGES:,} passages. Delete some, then try again."
_CHARACTERS_IN_A_TURN = 3_000_000
_PASSAGES_IN_A_TRANSACTION = 500


@dataclass
class Version:
    document: Document
    file: Attachment
    reading: Reading
    cut: Cut = None

    @property
    def passages(self) -> int:
        return sum(len(passages) for passages, _ in self.cut or ())

    @property
    def fields(self) -> dict[str, Any]:
        """For its document."""
        told = {"left_out": self.reading.left_out, "remark": self.reading.remark}
        return told | {"passages": self.passages, "version": VERSION}

    def segments(self) -> Iterator[Segment]:
        for number, (passages, keywords) in enumerate(self.cut or ()):
            yield Segment(file_id=self.file.pk, number=number, passages=passages, keywords=keywords)


def read_documents(turn: Turn) -> None:
    versions = read_and_cut(turn)
    _store_segments(turn, versions)
    for batch in batches(versions, lambda each: each.document.passages, _PASSAGES_IN_A_TRANSACTION):
        _publish(turn, batch)


def read_and_cut(turn: Turn) -> list[Version]:
    """The newest version of as many of its documents as fit in a turn."""
    read = batches(_read(turn), lambda each: each.reading.characters, _CHARACTERS_IN_A_TURN, TURN_SIZES[0])
    versions = next(read, [])
    readable, room = [each for each in versions if each.reading.characters], _room(turn)
    texts = [Text(str(each.file.path), each.document.name, room + each.document.passages) for each in readable]
    for version, segments in zip(readable, cut(texts, sum(each.reading.characters for each in readable)), strict=True):
        version.cut = segments
    return versions


def _read(turn: Turn) -> Iterator[Version]:
    files = {document: file for document in turn.documents if (file := document.upload or document.file)}
    readings = reader.read_many({file.path: Source(file.name, as_text=True) for file in files.values()})
    for document, file in files.items():
        if (reading := readings.get(file.path)) is None:
            continue
        if reading.problem and not reader.kept(file.path) and document.attempts < len(TURN_SIZES):
            # A restart may be what ended the subprocess.
            with turn.holding():
                turn.finish(document, attempts=document.attempts)
        else:
            yield Version(document, file, reading)


def _room(turn: Turn) -> int:
    used: int = turn.base.documents.aggregate(used=Sum("passages", default=0))["used"]
    return MAX_PASSAGES - used


def _store_segments(turn: Turn, versions: list[Version]) -> None:
    """No search sees them yet. Those of an attempt that broke off are the same, and stay."""
    segments = (segment for version in versions for segment in version.segments())
    for batch in batches(segments, lambda segment: len(segment.passages), _PASSAGES_IN_A_TRANSACTION):
        with turn.holding() as held:
            files = set(held.values_list("upload", flat=True))
            Segment.objects.bulk_create([each for each in batch if each.file_id in files], ignore_conflicts=True)


def _publish(turn: Turn, versions: list[Version]) -> None:
    """Each new version takes the place of the old one in one step."""
    with turn.holding() as held:
        ids, room, replaced = set(held.values_list("pk", flat=True)), _room(turn), []
        for version in (each for each in versions if each.document.pk in ids):
            document, reading = version.document, version.reading
            growth = version.passages - document.passages
            if reading.problem or version.cut is None or growth > room:
                Segment.objects.filter(file=version.file).delete()
                turn.finish(document, problem=reading.problem or NO_ROOM)
                continue
            turn.finish(document, file=version.file, upload=None, embedder="", **version.fields)
            room -= growth
            replaced.append(document.file_id)
        Attachment.objects.filter(pk__in=filter(None, replaced)).delete()
        turn.base.note_change()
