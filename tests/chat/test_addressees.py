"""A message answers the request that its page named, and no other."""

import pytest

from orchestration.conversations.runs import Addressee, send_message
from orchestration.editing.errors import Conflict
from orchestration.models import Conversation
from tests.support.provider import ledger, opening, says

pytestmark = pytest.mark.usefixtures("worker")


@pytest.fixture
def review(api, provider):
    provider.script(opening("Ben", plan="- Ask legal."))
    provider.on("progress_ledger", ledger(done=True))
    return api.ask(api.make_team(provider, "magentic", "Lea", "Ben", enable_plan_review=True))


def say(api, run, text, **to):
    send_message(api.user, Conversation.objects.get(pk=run["conversation_id"]), text, to=Addressee(**to))
    return api.settled(run)


def test_agreement_written_before_a_plan_was_shown_does_not_approve_it(api, review):
    assert say(api, review, "ok")["waiting_for"] == review["waiting_for"]


def test_changes_keep_an_edit_and_agreement_with_the_old_plan_does_not_approve_the_new_one(api, provider, review):
    provider.script(says("Facts."), says("- Ship on Friday."))
    first = review["waiting_for"]["id"]

    revised = say(api, review, "Name a day", request_id=first, edited="- Just ship.")
    assert "Name a day" in provider.requests[-1].text
    assert "- Just ship." in provider.requests[-1].text

    with pytest.raises(Conflict, match="no longer waiting"):
        say(api, review, "ok", request_id=first)
    assert api.settled(review)["waiting_for"] == revised["waiting_for"]
