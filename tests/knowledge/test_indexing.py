import time
from subprocess import CompletedProcess

import pytest
from django.db.models import Q

from orchestration.adapters.documents import reader
from orchestration.knowledge import adding, documents, indexing, reading, segments, turns
from orchestration.models import Attachment, Document, KnowledgeBase, Segment
from orchestration.models.knowledge import UNREAD
from orchestration.runtime import celery_app, loop
from orchestration.runtime.knowledge import indexes
from orchestration.runtime.knowledge.search import search
from tests.support.app import Api
from tests.support.knowledge import Base, index_all, stored_files
from tests.support.services import wait_until


class Killed(BaseException):
    pass


def claimed(handbook):
    turn = turns.Turn(KnowledgeBase.objects.get(pk=handbook.pk))
    turn.claim(UNREAD)
    return turn


def test_one_subprocess_reads_many_and_each_that_fails_says_why(handbook, monkeypatch):
    runs, run_module = [], reader.run_module
    monkeypatch.setattr(reader, "run_module", lambda name, *rest: runs.append(name) or run_module(name, *rest))
    page = "<h1>Parking</h1><p>Use the garage.</p><img src='map.png' alt='Map' width='900' height='900'>"
    handbook.add({f"{n}.md": f"# Rule {n}\n\nWord{n}" for n in range(20)} | {"bad.docx": "?", "car.html": page})
    assert handbook.counts() == (22, 22, 0)
    assert "22 documents of “Handbook” had not been read yet." in handbook.search("garage")["caveats"]

    index_all()

    assert len(runs) < 10
    assert handbook.counts() == (22, 0, 1)
    assert handbook.documents(status="failed")["bad.docx"]["problem"].startswith("It is corrupt")
    assert handbook.documents(q="CAR")["car.html"]["left_out"] == "Left out: 1 picture."
    found = handbook.search("word7")
    assert [(hit["document"], hit["heading"], hit["text"]) for hit in found["items"][:1]] == [
        ("7.md", "Rule 7", "# Rule 7\n\nWord7")
    ]
    assert found["caveats"] == [
        "1 document of “Handbook” could not be indexed.",
        "Only keywords were searched. An admin has switched search by meaning off.",
    ]


def test_a_long_document_is_cut_in_a_subprocess_and_its_hits_point_into_its_text(handbook, quick_reader, admin):
    text = "".join(f"# Part {n}\n\nMarker{n} {'filler ' * 60}\n\n" for n in range(150))
    assert len(text) > segments.MOST_CHARACTERS_IN_PROCESS

    handbook.index({"long.md": text})

    hit = handbook.search("marker140")["items"][0]
    _, file, stored = documents.open_document(admin, hit["document_id"])
    assert stored[hit["offset"] :].startswith("# Part 140\n\nMarker140")
    assert (file.path.read_text(), handbook.state()["passages"], Segment.objects.count()) == (text, 150, 3)


def test_only_what_changed_is_read_again_and_the_old_version_serves_until_then(handbook, quick_reader):
    handbook.index({"fees.md": "Ten euros", "leave.md": "Thirty days"})
    pk = handbook.documents()["fees.md"]["id"]

    added = handbook.add({"FEES.md": "Twelve dollars", "leave.md": "Thirty days"})

    assert added == {"added": 0, "replaced": 1, "unchanged": 1, "skipped": []}
    assert (handbook.found("euros"), handbook.found("dollars"), handbook.counts()) == (["FEES.md"], [], (2, 1, 0))
    index_all()
    assert (handbook.found("euros"), handbook.found("dollars")) == ([], ["FEES.md"])
    assert quick_reader[1:] == [["FEES.md"]]
    assert (handbook.documents()["FEES.md"]["id"], Attachment.objects.count(), Segment.objects.count()) == (pk, 2, 2)


def test_what_only_an_earlier_release_could_read_is_still_found(handbook):
    handbook.index({"a.md": "Apples"})
    original = Document.objects.get().file.path
    original.write_bytes(b"")
    reader.Reading(characters=6, version=1).keep_beside(original)
    Document.objects.update(version=1)

    index_all()

    assert (handbook.found("apples"), handbook.counts(), reader.kept(original).characters) == (["a.md"], (1, 0, 0), 6)
    assert handbook.documents()["a.md"]["left_out"] == "This text may be incomplete. It is empty."


def test_deleting_is_seen_at_once_and_erases_the_files(handbook, quick_reader, django_capture_on_commit_callbacks):
    handbook.index({"a.md": "Apples", "b.md": "Apples too"})
    handbook.add({"b.md": "Pears"})
    assert len(handbook.found("apples")) == 2

    with django_capture_on_commit_callbacks(execute=True):
        handbook.api.delete(f"{handbook.path}/documents/{handbook.documents()['a.md']['id']}")
        assert handbook.found("apples") == ["b.md"]
        assert handbook.api.delete(handbook.path).status_code == 204

    assert (stored_files(), Attachment.objects.count(), Segment.objects.count()) == ([], 0, 0)


def test_past_the_limit_on_passages_a_document_fails_until_there_is_room(handbook, quick_reader, monkeypatch):
    for module in (adding, reading):
        monkeypatch.setattr(module, "MAX_PASSAGES", 2)
    handbook.index({"a.md": "# A\nOne\n# B\nTwo", "b.md": "# A\nOne\n# B\nTwo"})

    (failed,), (ready,) = (handbook.documents(status=each).values() for each in ("failed", "ready"))
    assert "over the limit of 500,000 passages" in failed["problem"]
    assert "is at the limit of" in handbook.upload({"c.md": "More"}).text
    handbook.api.delete(f"{handbook.path}/documents/{ready['id']}")
    assert handbook.api.create(f"{handbook.path}/retry")["pending"] == 1
    index_all()
    assert (handbook.found("two"), handbook.counts()) == ([failed["name"]], (1, 0, 0))


def test_a_document_that_kills_its_worker_fails_alone(handbook, quick_reader, monkeypatch):
    read_many = reader.read_many

    def deadly(sources):
        if any(source.name == "7.md" for source in sources.values()):
            raise Killed
        return read_many(sources)

    monkeypatch.setattr(reader, "read_many", deadly)
    handbook.add({f"{number}.md": "Text" for number in range(30)})

    deaths = 0
    while (turn := claimed(handbook)).documents:
        try:
            reading.read_documents(turn)
        except Killed:
            deaths += 1
            Document.objects.update(claimed_until=0)

    assert (deaths, handbook.counts()) == (4, (30, 0, 1))
    assert handbook.documents()["7.md"]["problem"] == turns.BROKE_OFF


def test_a_reader_that_is_killed_is_tried_a_few_times_and_adding_again_tries_afresh(handbook, monkeypatch):
    runs = []
    monkeypatch.setattr(reader, "run_module", lambda *_: runs.append(1) or CompletedProcess([], -9))

    handbook.index({"a.md": "Text"})

    assert (len(runs), handbook.documents()["a.md"]["problem"][:21]) == (4, "Reading it broke off.")
    handbook.add({"a.md": "Text"})
    assert handbook.counts() == (1, 1, 0)


def test_a_claim_keeps_others_off_and_one_that_was_lost_writes_nothing(handbook, quick_reader):
    handbook.add({"a.md": "Apples"})
    frozen = claimed(handbook)
    assert not indexing.take_turn()
    Document.objects.update(claimed_until=time.time() - 1)
    successor = claimed(handbook)

    reading.read_documents(frozen)
    assert (Segment.objects.count(), handbook.counts()) == (0, (1, 1, 0))
    reading.read_documents(successor)
    assert handbook.found("apples") == ["a.md"]


def test_a_version_that_is_replaced_while_it_is_read_is_never_searched(handbook, quick_reader):
    handbook.add({"a.md": "Apples"})
    turn = claimed(handbook)
    handbook.add({"a.md": "Pears"})

    reading.read_documents(turn)
    index_all()

    assert (handbook.found("apples"), handbook.found("pears")) == ([], ["a.md"])


def test_people_take_turns_however_many_knowledge_bases_they_have(handbook, quick_reader, user, monkeypatch):
    monkeypatch.setattr(turns, "TURN_SIZES", (1, 1, 1, 1))
    monkeypatch.setattr(indexing, "_READING", turns.Lane(places=2))
    for base, letter in ((handbook, "a"), (Base(handbook.api), "a"), (Base(Api(user)), "b")):
        base.add({f"{letter}{number}.md": "Text" for number in range(2)})

    index_all()

    assert "".join(names[0][0] for names in quick_reader) == "ababaa"


def test_a_long_turn_keeps_its_lease(transactional_db, handbook, monkeypatch):
    monkeypatch.setattr(turns, "LEASE_SECONDS", 0.2)
    handbook.add({"a.md": "Apples"})
    turn = claimed(handbook)

    with turn.renewed():
        later = Q(claimed_until__gt=turn.documents[0].claimed_until)
        assert wait_until(Document.objects.filter(later).exists, "the lease to be renewed")


@pytest.mark.parametrize("lost", ["the task", "the heartbeat"])
def test_the_worker_indexes_by_its_task_or_else_by_its_heartbeat(worker, handbook, quick_reader, monkeypatch, lost):
    if lost == "the task":
        monkeypatch.setattr(celery_app.app, "send_task", lambda *_, **__: None)
    else:
        monkeypatch.setattr(indexing, "is_due", lambda: False)

    handbook.add({"a.md": "Apples"})

    assert wait_until(lambda: handbook.found("apples"), "the document to be indexed") == ["a.md"]


def test_access_is_decided_at_each_search(transactional_db, handbook, quick_reader, user):
    theirs = Base(Api(user))
    theirs.add({"own.md": "Apples"})
    handbook.index({"shared.md": "Apples"})

    def outcome():
        found = loop.run(search(user, [str(handbook.pk), theirs.pk], "apples", 5))
        return sorted(hit.document for hit in found.hits), found.closed

    handbook.api.patch(handbook.path, shared=True)
    assert outcome() == (["own.md", "shared.md"], [])
    handbook.api.patch(handbook.path, shared=False)
    assert outcome() == (["own.md"], [handbook.pk])
    theirs.api.delete(theirs.path)
    assert outcome() == ([], [handbook.pk, theirs.pk])


def test_an_index_loads_only_what_changed_and_goes_when_idle(handbook, quick_reader, monkeypatch):
    handbook.index({"a.md": "Apples", "b.md": "Pears"})
    handbook.found("apples")
    index, loaded = indexes._held[handbook.pk].index, []
    monkeypatch.setattr(index, "put", lambda key, *_: loaded.append(key))

    handbook.index({"b.md": "Plums"})
    handbook.found("plums")

    assert loaded == [Segment.objects.get(file__document__name="b.md").pk]
    indexes.let_go_if_idle(handbook.pk)
    assert handbook.pk in indexes._held
    monkeypatch.setattr(indexes, "IDLE_SECONDS", 0)
    indexes.let_go_if_idle(handbook.pk)
    assert handbook.pk not in indexes._held
