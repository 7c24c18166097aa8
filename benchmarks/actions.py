"""The main writes, socket actions and commands. Each gets ready, then gives the action to time."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

import lxml.html
from django.conf import settings

from .chatting import check_delivery
from .ours import Tabs
from .seeding import Installation, attachment
from .text import markdown
from .workloads import TASK

Action = Callable[[], object]
Prepared = dict[str, Callable[[], Action]]


def writes(installation: Installation) -> Prepared:
    teamsite, ids, size = installation.teamsite, installation.ids, installation.size
    csrf = {"X-CSRFToken": teamsite.request("GET", "/").cookies[settings.CSRF_COOKIE_NAME]}
    team, conversation = f"/teams/{ids['teams']}", f"/conversations/{ids['conversations']}"

    def api(method: str, path: str, **options: Any) -> Action:
        return partial(teamsite.request, method, f"/api/v1{path}", **options)

    def page(path: str, **options: Any) -> Action:
        return partial(teamsite.request, "POST", path, headers=csrf, **options)

    def team_form() -> dict[str, list[str]]:
        forms = lxml.html.fromstring(teamsite.request("GET", f"{team}/").text).forms
        fields: dict[str, list[str]] = {}
        for name, value in max((form.form_values() for form in forms), key=len):
            fields.setdefault(name, []).append(value)
        return fields

    def used_conversation() -> int:
        return teamsite.finished(teamsite.send(installation.new_conversation()))["conversation_id"]

    def send_and_finish(**message: Any) -> Action:
        pk = installation.new_conversation()
        if files := message.pop("files", None):
            uploaded = teamsite.request("POST", f"/api/v1/conversations/{pk}/attachments", files=files).json()
            message["attachment_ids"] = [file["id"] for file in uploaded["items"]]
        return lambda: teamsite.finished(teamsite.send(pk, **message))

    def fork_and_finish() -> None:
        teamsite.finished(teamsite.create(f"/runs/{ids['runs']}/fork", after_seq=ids["fork_point"])["id"])

    agent = {"name": "New", "system_message": markdown(size.words, "agent")}
    return {
        "Save the team form": lambda: page(f"{team}/", data=team_form(), follow_redirects=True),
        "Preview the team form": lambda: page("/teams/preview/", data=team_form()),
        "Create an agent": lambda: api("POST", "/agents", json=agent),
        "Create a team": lambda: partial(teamsite.team_of, installation.agents),
        "Duplicate a team": lambda: api("POST", f"{team}/duplicate"),
        "Import a team": lambda: api("POST", "/teams/import", content=api("GET", f"{team}/export")().content),
        "Delete a team": lambda: api("DELETE", f"/teams/{teamsite.team_of(installation.agents)}"),
        "Create a workflow": lambda: partial(teamsite.chain, installation.agents[0], size.members),
        "Create a conversation": lambda: installation.new_conversation,
        "Rename a conversation": lambda: page(f"{conversation}/rename/", data={"title": TASK}),
        "Delete a conversation": lambda: api("DELETE", f"/conversations/{used_conversation()}"),
        "Upload an attachment": lambda: api("POST", f"{conversation}/attachments", files=attachment(size)),
        "A whole run": send_and_finish,
        "A whole run with an attachment": lambda: send_and_finish(files=attachment(size)),
        "Fork at the last turn, to the end": lambda: fork_and_finish,
    }


def socket_actions(installation: Installation) -> Prepared:
    teamsite, size, conversation = installation.teamsite, installation.size, installation.ids["conversations"]
    last_seq = teamsite.request("GET", f"/api/v1/conversations/{conversation}").json()["last_seq"]

    async def connect() -> None:
        async with Tabs(teamsite) as tabs:
            await tabs.open(conversation, after=last_seq)

    def watch(pk: int, viewers: int) -> None:
        for chat in asyncio.run(teamsite.chat([pk], viewers)):
            check_delivery(installation.script, chat.received, size.members)

    return {
        "Socket: open a conversation": lambda: lambda: asyncio.run(connect()),
        "Socket: a whole run, one viewer": lambda: partial(watch, installation.new_conversation(), 1),
        "Socket: a whole run, all viewers": lambda: partial(watch, installation.new_conversation(), size.viewers),
    }


def commands(installation: Installation) -> dict[str, Action]:
    """In order, and once each: `restore` needs a backup and a stopped server."""
    site = installation.teamsite.site
    backup = site.folder / "backup.zip"
    return {
        "`teamsite token`": partial(site.command, "token"),
        "`teamsite run`": partial(site.command, "run", installation.ids["teams"], TASK),
        "`teamsite reset_password`": partial(site.command, "reset_password"),
        "`teamsite backup`": partial(site.command, "backup", backup),
        "`teamsite serve`, to stop": installation.teamsite.stop,
        "`teamsite restore`": partial(site.command, "restore", backup, "--replace"),
        "`teamsite serve`, to start": installation.teamsite.start,
    }
