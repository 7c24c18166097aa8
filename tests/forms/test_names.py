"""Two spellings of one name are the same name wherever names are compared."""

import pytest

from orchestration.adapters.team_files import FileError, read_team
from orchestration.engine.reply_parsing import match_name

COMPOSED, DECOMPOSED = "Ren\u00e9e", "RENE\u0301E"
FILE = "format: teamsite.team\nversion: 1\nname: Desk\nteam_type: sequential\nmembers: {}"


def test_a_team_file_knows_its_members_in_either_spelling():
    routed = FILE.format(f"[{{name: Ana, routes_to: {DECOMPOSED}}}, {{name: {COMPOSED}}}]")
    assert read_team(routed.encode()).team.to_spec().members[0].routes_to == "2"
    with pytest.raises(FileError, match="two members are called"):
        read_team(FILE.format(f"[{{name: {COMPOSED}}}, {{name: {DECOMPOSED}}}]").encode())


def test_a_branch_cannot_have_one_label_in_both_spellings(api):
    options = [{"label": COMPOSED, "when": "yes"}, {"label": DECOMPOSED}]
    refused = api.post("/workflows", name="Flow", nodes=[{"key": "pick", "kind": "branch", "options": options}])
    assert "two options with the same label" in refused.json()["detail"]


def test_a_model_can_call_on_either_of_two_names_that_a_team_may_have_together():
    assert [match_name(written, ["R2", "R²"]) for written in ("r2", "r²")] == [0, 1]
