"""A turn that reads new files, and makes them searchable by their keywords."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Sum

from orchestration.adapters.documents import reader
from orchestration.adapters.documents.reading import Reading, Source
from orchestration.engine.limits import MAX_PASSAGES
from orchestration.models import Attachment, Document, Segment

from .batches import batches
from .segments import Cut, Text, cut
from .turns import TURN_SIZES, Turn

NO_ROOM = f"It would take the knowledge base over the limit of {MAX_PASSAGES:,} passages. Delete some, then try again."
_CHARACTERS_IN_A_TURN = 3_000_000
_PASSAGES_IN_A_TRANSACTION = 500


@dataclass
class _Version:
    document: Document
    file: Attachment
    reading: Reading
    cut: Cut = None

    @property
    def passages(self) -> int:
        return sum(len(passages) for passages, _ in self.cut or ())


def read_documents(turn: Turn) -> None:
    read = batches(_read(turn), lambda each: each.reading.characters, _CHARACTERS_IN_A_TURN, TURN_SIZES[0])
    versions = next(read, [])
    readable, room = [each for each in versions if each.reading.characters], _room(turn)
    texts = [Text(str(each.file.path), each.document.name, room + each.document.passages) for each in readable]
    for version, segments in zip(readable, cut(texts, sum(each.reading.characters for each in readable)), strict=True):
        version.cut = segments
    _store_segments(turn, readable)
    for batch in batches(versions, lambda each: each.document.passages, _PASSAGES_IN_A_TRANSACTION):
        _publish(turn, batch)


def _read(turn: Turn) -> Iterator[_Version]:
    files = {document: document.upload for document in turn.documents if document.upload}
    readings = reader.read_many({file.path: Source(file.name, as_text=True) for file in files.values()})
    for document, file in files.items():
        if (reading := readings.get(file.path)) is None:
            continue
        if reading.problem and not reader.kept(file.path) and document.attempts < len(TURN_SIZES):
            # A restart may be what ended the subprocess.
            with turn.holding():
                turn.finish(document, attempts=document.attempts)
        else:
            yield _Version(document, file, reading)


def _room(turn: Turn) -> int:
    used: int = turn.base.documents.aggregate(used=Sum("passages", default=0))["used"]
    return MAX_PASSAGES - used


def _store_segments(turn: Turn, versions: list[_Version]) -> None:
    """No search sees them yet. Those of an attempt that broke off are the same, and stay."""
    segments = (
        Segment(file_id=version.file.pk, number=number, passages=passages, keywords=keywords)
        for version in versions
        for number, (passages, keywords) in enumerate(version.cut or ())
    )
    for batch in batches(segments, lambda segment: len(segment.passages), _PASSAGES_IN_A_TRANSACTION):
        with turn.holding() as held:
            files = set(held.values_list("upload", flat=True))
            Segment.objects.bulk_create([each for each in batch if each.file_id in files], ignore_conflicts=True)


def _publish(turn: Turn, versions: list[_Version]) -> None:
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
            told = {"left_out": reading.left_out, "remark": reading.remark, "passages": version.passages}
            turn.finish(document, file=version.file, upload=None, embedder="", **told)
            room -= growth
            replaced.append(document.file_id)
        Attachment.objects.filter(pk__in=filter(None, replaced)).delete()
        turn.base.note_change()
