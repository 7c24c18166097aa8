"""A long conversation on a small context, through the database and a provider."""

import pytest

from tests.support.provider import calls, fails, says

pytestmark = pytest.mark.usefixtures("worker")

LIMIT = 8000


def refuse_long_requests(request):
    if len(request.text) > LIMIT:
        return fails(400, "Too long.", code="context_length_exceeded")
    return says("Notes." if "keep the notes" in request.system else "More words here. " * 100)


def test_the_context_is_learnt_from_one_refusal_and_the_users_words_are_kept(api, provider):
    provider.always(refuse_long_requests)
    run = api.ask(api.make_team(provider, "sequential", "Ana"), "Remember our budget: 4,750 euros.")
    for number in range(10):
        run = api.ask(run, f"Part {number}")
    assert sum(len(request.text) > LIMIT for request in provider.requests) == 1
    assert all(words in provider.requests[-1].text for words in ("4,750 euros", "Notes.", "Part 9"))
    assert (run["status"], run["ok"], [each["kind"] for each in run["shortfalls"]]) == ("completed", False, ["context"])
    [configuration] = api.get("/llm-configurations").json()["items"]
    assert configuration["context_source"] == "learnt"


def test_a_follow_up_knows_what_a_tool_returned(api, provider):
    provider.script(calls("calculator", expression="317 * 41"), "Done.")
    run = api.ask(api.make_team(provider, "sequential", {"name": "Ana", "tools": ["calculator"]}))
    api.ask(run, "What did it come to?")
    assert "12997" in provider.requests[-1].text
