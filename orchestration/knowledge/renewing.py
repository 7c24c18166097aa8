"""A turn that indexes anew what an earlier release indexed. Each document is searched throughout."""

from orchestration.models import Segment

from .reading import VERSION, Version, read_and_cut
from .turns import Turn


def renew_documents(turn: Turn) -> None:
    for version in read_and_cut(turn):
        with turn.holding() as held:
            if not held.filter(pk=version.document.pk).exists():
                continue
            if version.cut is None:
                # Its old passages are better than none.
                turn.finish(version.document, version=VERSION)
                continue
            embedder = version.document.embedder if _replace_segments(version) else ""
            turn.finish(version.document, embedder=embedder, **version.fields)
            turn.base.note_change()


def _replace_segments(version: Version) -> bool:
    """Passages that are as they were keep their vectors, which take hours or money. Gives whether all did."""
    stored = Segment.objects.filter(file=version.file)
    old = {each.number: each for each in stored}
    segments = list(version.segments())
    for segment in segments:
        if (before := old.get(segment.number)) and before.passages == list(map(list, segment.passages)):
            segment.embedder, segment.vectors = before.embedder, before.vectors
    stored.delete()
    Segment.objects.bulk_create(segments)
    return all(segment.embedder for segment in segments)
