"""Labels and marks across a workflow's steps, a wait, Stop and Retry."""

from tests.integrations.calling import make_team, settled

from .handbook import handbook

SAID = "It is $25 [S1]. See https://given.example/a and https://made.example/up."


def test_a_stopped_run_is_held_against_the_whole_conversation_and_a_retry_keeps_its_labels(site, provider):
    helpdesk = make_team(site, provider, knowledge_base_ids=[handbook(site, site.user)["id"]])
    writer = make_team(site, provider, "Ben", name="Writers")
    nodes = [
        {"key": "find", "kind": "team", "name": "Find", "team_id": helpdesk["id"]},
        {"key": "write", "kind": "team", "name": "Write", "team_id": writer["id"], "after": [{"node": "find"}]},
        {"key": "check", "kind": "approval", "name": "Check", "input": "{{write}}", "after": [{"node": "write"}]},
    ]
    conversation = site.create("/conversations", workflow_id=site.create("/workflows", name="Flow", nodes=nodes)["id"])
    provider.always(lambda request: SAID)

    def found(run):
        run = settled(site, run["id"])
        return run["status"], [each["label"] for each in run["sources"]], [each["text"] for each in run["unopened"]]

    right = ["S1"], ["https://made.example/up"]
    for text in ("What fee is kept from a refund? See given.example/a", "Again: what fee is kept from a refund?"):
        run = site.create(f"/conversations/{conversation['id']}/messages", text=text)
        assert found(run) == ("waiting", *right)
        assert found(site.create(f"/runs/{run['id']}/stop")) == ("stopped", *right)
    assert found(site.create(f"/runs/{run['id']}/retry")) == ("waiting", *right)
