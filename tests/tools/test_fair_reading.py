import asyncio
import errno
import resource
import threading
from contextlib import contextmanager

import pytest

from orchestration.adapters.documents import reader
from orchestration.adapters.documents.reading import Source
from orchestration.adapters.fair_pool import FILE_WORK, FairPool
from orchestration.adapters.tools.files import Keywords, StoredFile, search_files

LONG = "Nothing of note here.\n" * 20_000 + "The gate code is 4711.\n"


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "original").write_text(LONG)
    return path


async def test_a_file_is_read_and_searched_while_others_have_a_backlog(gate, path):
    backlog = [FILE_WORK.submit(owner, gate.wait) for owner in (1, 2) for _ in range(30)]
    async with asyncio.timeout(60):
        found = await search_files([StoredFile("notes.txt", path, 3)], Keywords(query="gate code"))
    [source] = found.sources
    assert source.text.endswith("The gate code is 4711.")
    assert not any(job.done() for job in backlog)


def test_with_every_place_taken_people_take_turns(gate):
    pool, order = FairPool("test", 1), []
    started = threading.Event()
    pool.submit(1, lambda: (started.set(), gate.wait()))
    assert started.wait(60)
    jobs = [pool.submit(owner, order.append, owner) for owner in (1, 1, 2, 2, 2, 3)]
    jobs.pop(2).cancel()
    gate.set()
    for job in jobs:
        job.result(60)
    assert order == [3, 1, 2, 1, 2]


@contextmanager
def no_room_for_its_text(monkeypatch):
    """The limit is set in the subprocess alone."""
    run = reader.subprocess.run

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(LONG) // 2,) * 2)

    with monkeypatch.context() as patch:
        patch.setattr(reader.subprocess, "run", lambda *given, **options: run(*given, **options, preexec_fn=limit))
        yield


async def test_a_reading_that_does_not_fit_on_the_disk_leaves_nothing_and_is_tried_again(path, monkeypatch):
    with no_room_for_its_text(monkeypatch):
        with pytest.raises(OSError) as raised:
            reader.read(path, Source("notes.txt"))
        assert raised.value.errno == errno.EFBIG
        assert "cannot write to its disk" in (await StoredFile("notes.txt", path, 1).reading()).problem
    assert list(path.parent.iterdir()) == [path]
    assert reader.read(path, Source("notes.txt")).characters == len(LONG) - 1
