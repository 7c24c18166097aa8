import os
import stat
import zipfile
from pathlib import Path

import pytest

from orchestration.knowledge import adding, incoming
from orchestration.models import Attachment, Document
from tests.support.knowledge import stored_files, zipped

DECK = (Path(__file__).parents[1] / "tools/samples/deck.pptx").read_bytes()


def contents():
    return {document.name: document.upload.path.read_bytes() for document in Document.objects.all()}


def reasons(added):
    return {each["name"]: each["reason"] for each in added["skipped"]}


def test_a_zip_is_unpacked_with_its_folders_and_says_what_it_skipped(handbook):
    link = zipfile.ZipInfo("hr/link.md")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    files = {"hr/": "", "hr/index.md": "People", "it\\index.md": "Laptops", "../../up.md": "Up", "HR/Index.md": "Twin"}
    junk = {"__MACOSX/hr/._index.md": "x", "__MACOSX/._it": "x", "hr/.DS_Store": "x", "~$deck.pptx": "x"}

    added = handbook.add(
        {"all.ZIP": zipped(files | junk | {link: "index.md", "old.zip": zipped({}), "deck.pptx": DECK})}
    )

    assert contents() == {"hr/index.md": b"People", "it/index.md": b"Laptops", "up.md": b"Up", "deck.pptx": DECK}
    assert {name: reason[:20] for name, reason in reasons(added).items()} == {
        "HR/Index.md": "Another of these fil",
        "__MACOSX": "It is hidden, or bel",
        "hr/.DS_Store": "It is hidden, or bel",
        "~$deck.pptx": "It is hidden, or bel",
        "hr/link.md": "It is a link, or not",
        "old.zip": "It is a ZIP file ins",
    }


@pytest.mark.parametrize(
    ("name", "code_page"),
    [("Übersicht.md", "utf-8"), ("Gebühren.md", "cp850"), ("Отпуск.md", "cp866"), ("员工手册.md", "gbk")],
)
def test_names_that_are_not_marked_as_unicode_keep_their_letters(handbook, name, code_page):
    stand_in = "x" * len(name.encode(code_page))

    handbook.add({"a.zip": zipped({stand_in: "Text"}).replace(stand_in.encode(), name.encode(code_page))})

    assert list(handbook.documents()) == [name]


def test_an_encrypted_or_damaged_part_is_skipped_and_the_rest_is_added(handbook):
    packed = bytearray(zipped({"secret.md": "Hush", "torn.md": "Whole", "fine.md": "Fine"}, zipfile.ZIP_STORED))
    packed[packed.index(b"PK\x01\x02") + 8] |= 1

    added = handbook.add({"a.zip": bytes(packed).replace(b"Whole", b"Holes"), "cut.zip": bytes(packed[:60])})

    assert contents() == {"fine.md": b"Fine"}
    assert reasons(added) == {
        "secret.md": "It is encrypted. Pack it again without the password.",
        "cut.zip": "It cannot be opened as a ZIP file. Pack it again.",
        "torn.md": "It cannot be read: it is damaged, or packed in an unusual way.",
    }


def test_a_request_of_which_nothing_can_be_added_is_refused(handbook, monkeypatch):
    monkeypatch.setattr(incoming, "MAX_ATTACHMENT_BYTES", 5)

    response = handbook.upload({"empty.zip": zipped({}), "long.md": "123456"})

    assert response.status_code == 422
    assert "“empty.zip” was skipped. It holds no files." in str(response.json())
    assert "“long.md” was skipped. It is over the limit of 25 MB" in str(response.json())


def test_a_zip_that_expands_hugely_is_refused_before_anything_is_stored(handbook):
    packed = zipped({f"{number}.txt": bytes(12345) for number in range(5)})
    sizes = [size.to_bytes(4, "little") for size in (12345, 21 * 2**20)]

    response = handbook.upload({"bomb.zip": packed.replace(*sizes)})

    assert response.status_code == 422
    assert "makes 105 MB, over the limit of 100 MB" in response.text
    assert stored_files() == []


def test_past_the_limit_on_documents_nothing_is_added_but_one_can_be_replaced(handbook, monkeypatch):
    too_many = handbook.upload({"a.zip": zipped(dict.fromkeys(map(str, range(10_001)), ""), zipfile.ZIP_STORED)})
    assert (too_many.status_code, "the limit for a knowledge base is 10,000" in too_many.text) == (422, True)
    monkeypatch.setattr(adding, "MAX_DOCUMENTS", 2)
    handbook.add({"a.md": "A", "b.md": "B"})

    assert handbook.upload({"a.md": "New", "c.md": "C"}).status_code == 422
    assert contents() == {"a.md": b"A", "b.md": b"B"}
    assert handbook.add({"a.md": "New"})["replaced"] == 1


def test_a_large_request_of_many_files_keeps_each_whole_and_few_open(handbook, settings, monkeypatch):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 100
    files = {f"{number}.md": f"Text {number}".encode() * number for number in range(150)}
    before, opened, store = len(os.listdir("/dev/fd")), [], Attachment.store  # noqa: PTH208
    monkeypatch.setattr(Attachment, "store", lambda *given: (opened.append(len(os.listdir("/dev/fd"))), store(*given)))  # noqa: PTH208

    handbook.add(files | {"z.zip": zipped({"z.md": "Z"})}, paths=[f"all/{name}" for name in [*files, "z.zip"]])

    assert contents() == {f"all/{name}": content for name, content in files.items()} | {"all/z.md": b"Z"}
    assert max(opened) < before + 10


def test_paths_must_match_the_files(handbook):
    assert "one path for each file" in handbook.upload({"a.md": "A", "b.md": "B"}, paths=["x/a.md"]).text


def test_a_full_disk_leaves_no_file_behind(handbook, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(adding, "_put", fail)
    handbook.api.client.raise_request_exception = False

    assert handbook.upload({"a.md": "A"}).status_code == 503
    assert stored_files() == []
