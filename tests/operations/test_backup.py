import zipfile
from pathlib import Path


def test_a_live_backup_resumes_elsewhere_even_after_its_key_is_rotated(new_site, provider, start_run):
    original = new_site(TEAMSITE_SECRET_KEY="").serve().with_new_admin()
    run = start_run(original, pause_between_turns=True)
    pause = original.api.get(run, params={"wait": 60}).json()["waiting_for"]
    report = original.data_dir / "files" / "some" / "report"
    report.parent.mkdir(parents=True)
    report.write_text("Kept")

    backup = Path(original.command("backup", "new/folder").stdout.splitlines()[-1])
    assert backup.parent == original.folder / "new" / "folder"
    assert backup.stat().st_mode & 0o777 == 0o600
    assert "is running" in original.command("restore", backup, "--replace", check=False).stderr
    assert "is running" in original.command("rotate-key", check=False).stderr
    original.kill()

    copy = new_site(TEAMSITE_SECRET_KEY="")
    copy.command("restore", backup)
    copy.command("rotate-key")
    assert (copy.data_dir / "secret-key").read_text() != (original.data_dir / "secret-key").read_text()
    assert (copy.data_dir / "files" / "some" / "report").read_text() == "Kept"
    api = copy.serve().client("/api/v1", headers={"Authorization": f"Bearer {original.token}"})
    api.post(f"{run}/respond", json={"request_id": pause["id"], "action": "continue"})
    assert api.get(run, params={"wait": 60}).json()["status"] == "completed"
    assert [request.key for request in provider.requests] == ["sk-kept", "sk-kept"]


def test_restoring_never_destroys_what_is_there(new_site):
    site = new_site()
    site.command("token")
    assert Path(site.command("backup").stdout.splitlines()[-1]).parent == site.folder
    site.command("backup", "whole.zip")
    database = site.data_dir / "teamsite.sqlite3"
    before = database.read_bytes()
    with zipfile.ZipFile(site.folder / "damaged.zip", "w") as damaged:
        damaged.writestr("teamsite.sqlite3", before[:9000])
        damaged.writestr("secret-key", "key")

    assert "--replace" in site.command("restore", "whole.zip", check=False).stderr
    assert "not a whole Teamsite backup" in site.command("restore", "damaged.zip", "--replace", check=False).stderr
    assert database.read_bytes() == before
    site.command("restore", "whole.zip", "--replace")
    assert next(site.data_dir.glob("before-restore-*/teamsite.sqlite3")).read_bytes() == before
