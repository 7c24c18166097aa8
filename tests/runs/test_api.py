import pytest

from tests.support.provider import DEFAULT_TEXT

pytestmark = pytest.mark.usefixtures("worker")


@pytest.mark.parametrize("team_type", ["sequential", "concurrent", "group_chat", "selector", "handoff", "magentic"])
def test_every_team_type_answers(api, provider, team_type):
    run = api.ask(api.make_team(provider, team_type, "Ana", "Ben"))
    assert (run["status"], run["stop_reason"], run["error"]) == ("completed", "finished", None)
    assert DEFAULT_TEXT in run["output"]
    assert run["usage"]["model_calls"] == len(provider.requests)
