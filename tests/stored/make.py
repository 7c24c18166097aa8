"""Uses a real site for a while, then keeps its database as text, with its files."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import django

from teamsite import __version__

from . import API_KEY, FOLDER, SECRET_KEY, TOKEN


def use(site, provider):
    from tests.support.provider import opening

    def ask(text, files=None, **subject):
        path = f"/conversations/{site.create('/conversations', **subject)['id']}"
        attached = site.api.post(f"{path}/attachments", files={"files": files}).json()["items"] if files else []
        run = site.create(f"{path}/messages", text=text, attachment_ids=[each["id"] for each in attached])
        return site.api.get(f"/runs/{run['id']}", params={"wait": 60}).json()

    model = site.create("/llm-configurations", name="Model", base_url=provider.url, api_key=API_KEY, model="stored")
    agents = [
        site.create("/agents", name=name, system_message=f"You are {name}.", llm_configuration_id=model["id"])
        for name in ("Lead", "Worker")
    ]
    members = [{"agent_id": agent["id"]} for agent in agents]

    desk = site.create("/teams", name="Desk", team_type="sequential", members=members)
    provider.script("The ferry leaves at nine.", "Nine o’clock, from the north pier.")
    timetable = ("timetable.txt", b"Ferry: 09:00, north pier.\n")
    assert ask("When is the ferry?", timetable, team_id=desk["id"])["status"] == "completed"
    site.api.patch(f"/teams/{desk['id']}", json={"name": "Travel desk"}).raise_for_status()

    planners = site.create("/teams", name="Planners", team_type="magentic", members=members, enable_plan_review=True)
    provider.script(opening("Worker", plan="- Book the ferry."))
    assert ask("Plan the trip.", team_id=planners["id"])["waiting_for"]["kind"] == "plan_review"

    nodes = [
        {"key": "draft", "kind": "agent", "agent_id": agents[0]["id"]},
        {"key": "check", "kind": "approval", "after": ["draft"]},
        {"key": "send", "kind": "agent", "agent_id": agents[1]["id"], "after": ["check"]},
    ]
    provider.script("Dear all, we sail at nine.")
    workflow = site.create("/workflows", name="Announcement", nodes=nodes)
    assert ask("Announce the trip.", workflow_id=workflow["id"])["status"] == "waiting"


def forget_this_machine(database):
    from orchestration.models import ApiToken

    database.execute("UPDATE orchestration_apitoken SET digest = ?", [ApiToken.digest_of(TOKEN)])
    database.executescript("""
        UPDATE orchestration_llmconfiguration SET base_url = '';
        UPDATE orchestration_run SET worker = '';
        DELETE FROM orchestration_worker;
        DELETE FROM django_session;
    """)


def dump(database):
    """Python's own `iterdump` cannot yet bring back a full-text index in every supported version."""
    objects = database.execute("SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid").fetchall()
    virtual = tuple(f"{name}_" for _, name, sql in objects if sql.startswith("CREATE VIRTUAL"))
    for kind, name, sql in sorted(objects, key=lambda each: each[0] != "table"):
        made_by_sqlite = kind == "table" and name.startswith(("sqlite_", *virtual)) and "VIRTUAL" not in sql
        yield f'DELETE FROM "{name}";' if made_by_sqlite else f"{sql};"
        if kind == "table" and "VIRTUAL" not in sql:
            columns = [f'quote("{column[1]}")' for column in database.execute(f'PRAGMA table_info("{name}")')]
            for row in database.execute(f'SELECT {", ".join(columns)} FROM "{name}"'):
                yield f'INSERT INTO "{name}" VALUES ({", ".join(row)});'


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.support.provider import Provider
    from tests.support.site import Site

    target = FOLDER / __version__
    with TemporaryDirectory() as folder, Provider(None) as provider:
        with closing(Site(Path(folder), TEAMSITE_SECRET_KEY=SECRET_KEY)) as site:
            site.api = site.serve().person("admin", admin=True).api
            use(site, provider)
            site.server.stop()
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(site.data_dir / "files", target / "files", copy_function=shutil.copyfile)
        with closing(sqlite3.connect(site.data_dir / "teamsite.sqlite3")) as database:
            forget_this_machine(database)
            (target / "database.sql").write_text("\n".join(["BEGIN;", *dump(database), "COMMIT;\n"]), "utf-8")
    print(f"Wrote {target}")


if __name__ == "__main__":
    main()
