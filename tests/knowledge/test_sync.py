import io
import os
import zipfile

import pytest
from django.core.management import CommandError, call_command

from orchestration.management import archive
from orchestration.management.commands import knowledge
from orchestration.models import Document
from tests.support.knowledge import zipped

pytestmark = pytest.mark.usefixtures("quick_reader")


@pytest.fixture
def folder(tmp_path):
    for name in ("a.md", "b.md", "hr/c.md", ".git/config"):
        (path := tmp_path / "folder" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Text of {name}")
    return tmp_path / "folder"


@pytest.fixture
def sync(handbook, monkeypatch):
    monkeypatch.setattr(knowledge, "prepare_database", lambda: None)

    def run(folder, *options, name="handbook"):
        output, code = io.StringIO(), 0
        try:
            call_command("knowledge", "sync", name, folder, *options, stdout=output)
        except SystemExit as ending:
            code = ending.code
        return code, output.getvalue().splitlines()

    return run


def test_it_adds_changes_and_deletes_with_no_worker(handbook, sync, folder):
    sync(folder)
    (folder / "a.md").write_text("Apples")
    (folder / "b.md").rename(folder / "hr/d.md")

    assert sync(folder) == (
        0,
        [
            "1 added, 1 replaced, 1 deleted, 1 unchanged.",
            "Skipped .git: It is hidden, or belongs to the system.",
            "Only keywords are searched. An admin has switched search by meaning off.",
            "Documents in “Handbook”: 3. Failed: 0.",
        ],
    )
    assert (list(handbook.documents()), handbook.found("apples")) == (["a.md", "hr/c.md", "hr/d.md"], ["a.md"])


def test_a_folder_that_is_both_dropped_and_synced_has_each_file_once(handbook, sync, folder):
    dropped = {"all.zip": zipped({f"Folder/{name}": f"Text of {name}" for name in ("a.md", "b.md", "hr/c.md")})}
    handbook.index(dropped)
    ids = [each["id"] for each in handbook.documents().values()]

    assert sync(folder / "hr/..")[1][0] == "0 added, 0 replaced, 0 deleted, 3 unchanged."
    assert handbook.add(dropped)["unchanged"] == 3
    handbook.add({"a.md": "Other", "d.md": "New"}, paths=["other/a.md", "folder/d.md"])

    names = {name: each["id"] for name, each in handbook.documents().items()}
    assert list(names) == ["a.md", "b.md", "d.md", "hr/c.md", "other/a.md"]
    assert [names[name] for name in ("a.md", "b.md", "hr/c.md")] == ids


def test_a_wrong_or_empty_folder_changes_nothing(handbook, sync, folder):
    sync(folder)
    (folder / "empty").mkdir()

    for wrong, said in [("missing", "cannot be read"), ("empty", "holds no documents"), ("hr", "delete 3 of the 3")]:
        with pytest.raises(CommandError, match=said):
            sync(folder / wrong)

    assert handbook.counts() == (3, 0, 0)
    sync(folder / "hr", "--force")
    assert list(handbook.documents()) == ["c.md"]


def test_what_cannot_be_looked_at_is_kept_and_reported(handbook, sync, folder, monkeypatch):
    (folder / "it").mkdir()
    (folder / "it/more.zip").write_bytes(zipped({"e.md": "Text"}))
    sync(folder)
    (folder / "it/more.zip").write_bytes(b"PK")
    (folder / "b.md").unlink()
    (folder / "b.md").symlink_to(folder / "a.md")
    scandir = os.scandir

    def guarded(path):
        if str(path).endswith("hr"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", guarded)
        code, lines = sync(folder)

    assert (code, list(handbook.documents())) == (1, ["a.md", "b.md", "hr/c.md", "it/e.md"])
    assert "Skipped hr: It cannot be read: Permission denied." in lines


def test_a_document_that_fails_is_named_and_sets_the_exit_code(sync, folder, monkeypatch):
    monkeypatch.setattr("orchestration.knowledge.reading.MAX_PASSAGES", 2)

    code, lines = sync(folder, name="New")

    failed = Document.objects.exclude(problem="").get()
    assert (code, lines[0]) == (1, "Created “New” for admin.")
    assert f"Failed {failed}: {failed.problem}" in lines


def test_someone_elses_knowledge_base_is_not_touched(handbook, sync, folder, user):
    handbook.api.patch(handbook.path, shared=True)

    with pytest.raises(CommandError, match="belongs to someone else"):
        sync(folder, "--user", user.username)


def test_a_backup_holds_each_version_with_its_text(transactional_db, handbook, tmp_path):
    if archive.connection.vendor != "sqlite":
        pytest.skip("Backups are for SQLite.")
    handbook.index({"a.md": "Old"})
    handbook.add({"a.md": "New"})

    archive.write_backup(tmp_path / "backup.zip", allow_missing=False)

    document = Document.objects.get()
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        assert backup.read(f"files/{document.file.key.hex}/text.txt") == b"Old"
        assert backup.read(f"files/{document.upload.key.hex}/original") == b"New"
