import shutil
import sqlite3
from contextlib import closing

import pytest

from teamsite import __version__
from tests.stored import API_KEY, FOLDER, SECRET_KEY, TOKEN

VERSIONS = sorted({dump.parent.name for dump in FOLDER.glob("*/database.sql")} | {__version__})


def install(site, version, provider):
    shutil.copytree(FOLDER / version / "files", site.data_dir / "files")
    with closing(sqlite3.connect(site.data_dir / "teamsite.sqlite3")) as database, database:
        database.executescript((FOLDER / version / "database.sql").read_text("utf-8"))
        database.execute("UPDATE orchestration_llmconfiguration SET base_url = ?", [provider.url])


@pytest.mark.parametrize("version", VERSIONS)
def test_what_a_version_stored_opens_and_its_runs_resume(new_site, provider, version):
    site = new_site(TEAMSITE_SECRET_KEY=SECRET_KEY)
    install(site, version, provider)
    provider.key = API_KEY
    api = site.serve().client("/api/v1", headers={"Authorization": f"Bearer {TOKEN}"})

    def items(path, **query):
        return api.get(path, params=query).raise_for_status().json()["items"]

    def calls_after(path, **body):
        before = len(provider.requests)
        run = api.post(path, json=body).raise_for_status().json()
        assert api.get(f"/runs/{run['id']}", params={"wait": 60}).json()["status"] == "completed"
        return provider.requests[before:]

    def approving(run):
        return calls_after(f"/runs/{run['id']}/respond", request_id=run["waiting_for"]["id"], action="approve")

    announcement, trip, ferry = items("/runs")
    assert trip["waiting_for"]["kind"] == "plan_review"
    worker, *_ = approving(trip)
    assert worker.system.startswith("You are Worker.")
    assert "- Book the ferry." in worker.text
    (sender,) = approving(announcement)
    assert "Dear all, we sail at nine." in sender.text

    chat = f"/conversations/{ferry['conversation_id']}"
    (timetable,) = items(f"{chat}/attachments")
    assert api.get(f"/files/{timetable['id']}").text == "Ferry: 09:00, north pier.\n"
    assert [hit["conversation_id"] for hit in items("/search", q="o’clock")][:1] == [ferry["conversation_id"]]
    follow_up, _ = calls_after(f"{chat}/messages", text="And back?")
    assert "Ferry: 09:00, north pier." in follow_up.text
    assert "Nine o’clock, from the north pier." in follow_up.text

    team = f"/teams/{api.get(chat).json()['team_id']}"
    oldest = items(f"{team}/versions")[-1]
    assert api.post(f"{team}/versions/{oldest['id']}/restore").json()["name"] == "Desk"
