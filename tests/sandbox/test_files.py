import os

from orchestration.adapters.sandbox.folder import Folder
from orchestration.adapters.tools import python
from orchestration.engine.limits import MAX_ATTACHMENT_BYTES

from .calls import failure, needs_a_sandbox, run

pytestmark = needs_a_sandbox


async def test_only_new_and_changed_files_come_back_and_the_stored_ones_never_change(stored):
    given = dict.fromkeys(("kept", "edited", "same", "deleted", "Umsätze 2026.csv"), b"old")
    files = stored(given)
    code = """
import os, shutil
open("edited", "w").write("new")
os.utime("edited", (10**9, 10**9))
open("same", "w").write("old")
os.remove("deleted")
shutil.copy2("Umsätze 2026.csv", "copy.csv")
unclosed = open("unclosed", "w")
print("text", file=unclosed)
"""
    result = await run(code, files)
    assert result.written == {"edited": b"new", "copy.csv": b"old", "unclosed": b"text\n"}
    assert result.output == "[Deleted only in this call, and still in the conversation: “deleted”.]"
    assert {name: path.read_bytes() for name, path in files.items()} == given


async def test_a_file_moved_over_another_is_a_change(stored):
    assert (await run("import os; os.rename('a', 'b')", stored({"a": b"1", "b": b"2"}))).written == {"b": b"1"}


async def test_subfolders_are_flattened_to_distinct_names():
    code = """
import os
os.makedirs("out/deep")
for name in ("out-a.txt", "out/a.txt", "out/deep/a.txt", "B", "b"):
    open(name, "w").write(name)
open(b"odd\\xff", "w").write("odd")
"""
    result = await run(code)
    assert {name: content.decode() for name, content in result.written.items()} == {
        "out-a.txt": "out-a.txt",
        "out-a-2.txt": "out/a.txt",
        "out-deep-a.txt": "out/deep/a.txt",
        "B": "B",
        "b-2": "b",
        "odd\ufffd": "odd",
    }
    assert "[“out/a.txt” is saved as “out-a-2.txt”.]" in result.output
    assert result.left_out == ()


async def test_what_is_left_out_is_named():
    code = f"""
open("big", "w").truncate({MAX_ATTACHMENT_BYTES + 1})
open("empty", "w")
for number in range(22):
    open(f"f{{number:02}}", "w").write("a")
"""
    result = await run(code)
    assert list(result.written) == [f"f{number:02}" for number in range(20)]
    assert result.left_out == (
        "Not saved, for being over the limit of 25 MB for a file: “big”.",
        "Not saved, for being empty: “empty”.",
        "Not saved, for being past the limit of 20 files a call: “f20”, “f21”.",
    )
    assert result.output.splitlines() == [f"[{each}]" for each in result.left_out]


def test_links_and_pipes_would_not_be_followed_even_if_code_could_make_them(tmp_path):
    inside, secret = tmp_path / "files", tmp_path / "secret"
    inside.mkdir()
    secret.write_text("the key")
    (inside / "file").symlink_to(secret)
    (inside / "folder").symlink_to(tmp_path)
    (inside / "hard").hardlink_to(secret)
    os.mkfifo(inside / "pipe")
    changes = Folder(inside).changes()
    assert changes.written == {}
    assert changes.left_out == ["Not saved, for not being a plain file: “file”, “folder”, “hard”, “pipe”."]


async def test_a_file_that_cannot_be_given_is_named(stored, tmp_path):
    files = stored({"../output": b"a", "表" * 100: b"b"}) | {"lost": tmp_path / "lost"}
    listing, *notes = (await run("import os; os.listdir()", files)).output.splitlines()
    assert listing == "[]"
    assert [note.partition(" is not in the folder")[0] for note in notes] == [f"[“{name}”" for name in files]


async def test_written_files_last_until_the_block_ends():
    async with python.running(1, [], {}, python.Code(code="open('a', 'w').write('b')")) as ran:
        assert ran.written["a"].read_text() == "b"
    assert not ran.written["a"].parents[1].exists()


async def test_a_full_disk_is_named(stored, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("shutil.copyfile", full)
    assert "cannot write to its disk" in await failure("1", files=stored({"a": b"a"}))
