"""A delete is slipped in after each query of a request in turn."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from itertools import count

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from orchestration.conversations.conversations import delete_conversation
from orchestration.models import Attachment, Conversation, Team
from orchestration.teams.teams import delete_team

RACES = {
    "conversation": [
        "POST /api/v1/runs/{run}/fork",
        "FILE /api/v1/conversations/{conversation}/attachments",
        "GET /conversations/{conversation}/",
        "GET /api/v1/calls/{call}",
    ],
    "team": [
        "POST /api/v1/conversations",
        "POST /api/v1/conversations/{conversation}/messages",
        "GET /api/v1/teams/{team}/export",
    ],
}
BODIES = {"fork": {"after_seq": 1}, "messages": {"text": "Again"}}


def delete(user, kind, pk):
    with closing(connection):
        if kind == "team":
            delete_team(user, Team.objects.get(pk=pk))
        else:
            delete_conversation(user, Conversation.objects.get(pk=pk))


def overtaken(api, request, ids, kind, position):
    """The answer, or None if the request has too few queries."""
    method, path = request.format(**ids).split()
    queries, deleting = count(1), []

    def slip_in(execute, sql, *arguments):
        result = execute(sql, *arguments)
        # SQLite lets no other writer into a transaction. In PostgreSQL's, the delete may have to wait for a lock.
        shut_out = connection.vendor == "sqlite" and (connection.in_atomic_block or sql.startswith("BEGIN"))
        if not shut_out and next(queries) == position:
            deleting.append(other_thread.submit(delete, api.user, kind, ids[kind]))
            wait(deleting, timeout=0.2 if connection.in_atomic_block else 60)
        return result

    with ThreadPoolExecutor(1) as other_thread, connection.execute_wrapper(slip_in):
        if method == "GET":
            answer = api.client.get(path)
        elif method == "FILE":
            answer = api.client.post(path, {"files": SimpleUploadedFile("note.txt", b"A note.")})
        else:
            body = BODIES.get(path.rpartition("/")[2], {"team_id": ids["team"]})
            answer = api.client.post(path, body, "application/json")
    return answer if deleting and deleting[0].result() is None else None


@pytest.mark.usefixtures("worker")
@pytest.mark.parametrize(("kind", "request_line"), [(kind, line) for kind in RACES for line in RACES[kind]])
def test_a_request_that_a_delete_overtakes_is_answered_or_refused(api, provider, kind, request_line):
    api.client.raise_request_exception = False
    api.client.force_login(api.user)
    statuses, files_before = [], set(settings.MEDIA_ROOT.glob("*"))
    for position in count(1):
        team = api.make_team(provider, "sequential", "Ana")
        run = api.ask(team)
        call = api.user.calls.latest("pk").pk
        ids = {"team": team["id"], "run": run["id"], "conversation": run["conversation_id"], "call": call}
        if (answer := overtaken(api, request_line, ids, kind, position)) is None:
            break
        statuses.append(answer.status_code)

    assert set(statuses) <= {200, 201, 404, 409}, statuses
    # A call outlives its conversation, without its text.
    assert set(statuses) & {404, 409} or "calls" in request_line
    held = {file.path.parent for file in Attachment.objects.exclude(conversations=None)}
    assert set(settings.MEDIA_ROOT.glob("*")) - files_before == held
