import pytest

from tests.support.provider import calls, says
from tests.support.services import wait_until
from tests.tools.chat import Chat, upload

HANDBOOK = {
    "refunds.md": b"# Customers\n\n## Refunds\n\nYou are reimbursed if you cancel within 23 days.",
    "fees.md": b"A late payment costs a fee of $37.",
    "broken.pdf": b"%PDF-1.4 nothing more",
}


@pytest.fixture
def base(site, request):
    base = site.create("/knowledge-bases", name=request.node.name[:50])["id"]
    upload(site.api, f"/knowledge-bases/{base}/documents", HANDBOOK).raise_for_status()
    wait_until(lambda: not site.api.get(f"/knowledge-bases/{base}").json()["pending"], "the indexing")
    return base


def test_a_team_answers_from_its_knowledge_base_and_a_follow_up_cites_the_same_source(site, provider, base):
    chat = Chat(site, provider, knowledge_base_ids=[base])
    provider.script(says("Within 23 days [S1]."))
    run = chat.send("Can I cancel?")

    assert "From refunds.md, Customers › Refunds:\n" in provider.requests[0].last
    assert (run["ok"], run["sources"][0]["title"], run["sources"][0]["cited"]) == (True, "refunds.md", True)
    assert any("1 document" in event["text"] for event in chat.events if event["type"] == "notice")

    provider.script(calls("search_knowledge", query="late fees"), says("“Reimbursed if you cancel” [S1], $37 [S2]."))
    run = chat.send("Thanks!")
    assert ([each["title"] for each in run["sources"]], run["unopened"]) == (["refunds.md", "fees.md"], [])


def test_a_knowledge_base_that_goes_in_mid_run_is_not_searched_and_the_run_says_so(site, provider, base):
    chat = Chat(site, provider, ["ask_user"], knowledge_base_ids=[base])
    provider.script(calls("ask_user", question="Sure?"), calls("search_knowledge", query="fee"), says("No idea."))
    chat.send("Hello")
    site.api.delete(f"/knowledge-bases/{base}").raise_for_status()
    run = chat.send("Yes")

    assert "$37" not in provider.requests[-1].last
    assert any("was deleted or is not shared" in each["text"] for each in run["shortfalls"])
