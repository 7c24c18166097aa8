import csv
import io

import pytest
from django.urls import reverse

from orchestration.configurations.configurations import use_rehearsal
from orchestration.models import Agent, Run
from tests.comparisons.comparing import by_key, compare, settled, start, vote_for
from tests.support.provider import Gate, fails, says

pytestmark = pytest.mark.usefixtures("worker")


@pytest.fixture
def team(api, provider):
    provider.always(says("Sea Breeze"), on="You work alone")
    return api.make_team(provider, "sequential", "Ana", "Ben")


def ballot(api, comparison, repeat=1):
    answers = api.get(f"/comparisons/{comparison['id']}/ballot", repeat=repeat).json()["items"]
    return {answer["answer"]: answer["text"] for answer in answers}


def letter_of(text, answers):
    return next(letter for letter, answer in answers.items() if answer == text)


def test_nothing_connects_a_blind_answer_with_its_entry_until_the_vote(api, team, client, admin):
    comparison = compare(api, team, types=["concurrent"], blind=True)
    answers = ballot(api, comparison)
    client.force_login(admin)

    page = client.get(f"/comparisons/{comparison['id']}/").text

    assert "Sea Breeze" in page
    assert not [word for word in ("Concurrent", "Single agent", "Generalist", "Ana", "/runs/") if word in page]
    assert {name for run in by_key(comparison).values() for name in run if run[name]} == {"entry_id", "status"}
    assert api.get(f"/teams/{team['id']}/scoreboard").json()["standings"] == []
    assert api.get("/runs").json()["items"] == api.get("/conversations").json()["items"] == []
    assert api.get("/search", q="Breeze").json()["items"] == []
    assert "Sea Breeze" not in api.get(f"/teams/{team['id']}/scoreboard.csv").text

    voted = api.create(f"/comparisons/{comparison['id']}/vote", answer=letter_of("Sea Breeze", answers))

    assert {key: run["won"] for key, run in by_key(voted).items()} == {"concurrent": False, "single_agent": True}
    assert voted["repeats"][0]["vote"] == "blind"
    assert api.get("/runs").json()["count"] == 2
    winner = api.get(f"/conversations/{by_key(voted)['single_agent']['conversation_id']}").json()
    assert winner["title"] == "Single agent: Name the boat."


def test_each_repeat_is_shuffled_anew(api, provider):
    team = api.make_team(provider, "sequential", "Ana")
    comparison = compare(api, team, types=["sequential", "concurrent", "group_chat", "handoff"], repeats=5)

    assert len({tuple(run["answer"] for run in repeat["runs"]) for repeat in comparison["repeats"]}) > 1


def test_a_repeat_has_one_vote_and_only_once_all_answers_are_in(api, provider, team):
    provider.on("You work alone", says("Late").held(gate := Gate()))
    comparison = start(api, team, types=["sequential", "concurrent"], blind=True)
    vote = f"/comparisons/{comparison['id']}/vote"

    assert (ballot(api, comparison), api.post(vote, answer="A").status_code) == ({}, 409)
    gate.release()
    settled(api, comparison)

    assert api.post(vote, answer="Z").status_code == 422
    assert [run["won"] for run in by_key(api.create(vote, answer=None)).values()] == [False] * 3
    assert api.post(vote, answer="A").status_code == 409


def test_a_vote_after_a_look_does_not_count_as_blind(api, team):
    comparison = compare(api, team, types=["sequential"], blind=True)

    revealed = api.create(f"/comparisons/{comparison['id']}/reveal", repeat=1)

    assert vote_for(api, revealed, "sequential")["repeats"][0]["vote"] == "open"


def test_using_a_type_or_a_version_changes_the_team(api, team):
    comparison = compare(api, team, types=["magentic_classic"], versions=[1])
    classic, alone, version = (f"/comparisons/{comparison['id']}/entries/{e['id']}/use" for e in comparison["entries"])

    def settings_after(use):
        assert api.post(use).status_code == 204
        found = api.get(f"/teams/{team['id']}").json()
        return found["team_type"], found["planning"], found["max_parallel_workers"] == 1

    assert settings_after(classic) == ("magentic", "thorough", True)
    assert settings_after(version) == ("sequential", "quick", False)
    assert api.post(alone).status_code == 409


def test_the_scoreboard_calls_a_winner_only_when_the_votes_are_enough(api, team):
    comparison = compare(api, team, types=["sequential"], repeats=10)

    def board_after(repeats):
        for repeat in repeats:
            vote_for(api, comparison, "single_agent", repeat)
        return api.get(f"/teams/{team['id']}/scoreboard").json()

    early, late = board_after(range(1, 4)), board_after(range(4, 11))

    assert not early["conclusive"]
    assert early["conclusion"].startswith("Too few votes to tell: 3 votes")
    assert early["standings"][0]["interval"] == pytest.approx([0.4385, 1], abs=1e-4)
    assert late["conclusion"].startswith("Single agent is ahead")
    figures = [(each["wins"], each["runs"], each["mean_calls"], each["mean_cost"]) for each in late["standings"]]
    assert figures == [(10, 10, 1, None), (0, 10, 2, None)]


def test_an_entry_that_failed_is_off_the_ballot_and_counted_apart(api, provider, team):
    provider.on("You work alone", fails(401))
    comparison = compare(api, team, types=["sequential", "concurrent"])

    assert len(ballot(api, comparison)) == 2
    vote_for(api, comparison, "sequential")

    last = api.get(f"/teams/{team['id']}/scoreboard").json()["standings"][-1]
    assert (last["key"], last["unanswered"], last["votes"], last["median_seconds"]) == ("single_agent", 1, 0, None)


def test_simulated_runs_are_labelled_and_never_pooled_with_real_ones(api, team, admin, client):
    compare(api, team, types=["handoff"])
    Agent.objects.update(llm_configuration=use_rehearsal(admin))
    rehearsed = compare(api, team, types=["handoff"], blind=True)
    client.force_login(admin)

    assert "Simulated" in client.get(f"/comparisons/{rehearsed['id']}/").text
    api.create(f"/comparisons/{rehearsed['id']}/vote", answer="A")

    board = api.get(f"/teams/{team['id']}/scoreboard").json()["standings"]
    assert sorted(each["simulated"] for each in board if each["key"] == "handoff") == [False, True]


def test_the_csv_has_a_row_a_run_and_no_formula(api, provider, team):
    other = api.make_team(provider, "sequential", "Cy", name="@SUM(A1)")
    vote_for(api, compare(api, team, text="=1+1", types=[], team_ids=[other["id"]]), "single_agent")

    text = api.get(f"/teams/{team['id']}/scoreboard.csv").content.decode("utf-8-sig")

    rows = [(row["task"], row["entry"], row["won"], row["cost"]) for row in csv.DictReader(io.StringIO(text))]
    assert rows == [("'=1+1", "Single agent", "True", ""), ("'=1+1", "'@SUM(A1)", "False", "")]


def test_an_answer_that_fell_short_is_marked_but_says_how_only_after_the_vote(api, provider, team, client):
    provider.on("You are Ben", says("Half", finish="length"))
    comparison = compare(api, team, types=["sequential"], blind=True)
    client.force_login(api.user)
    sealed = client.get(reverse("comparisons:detail", args=[comparison["id"]])).text
    answers = api.get(f"/comparisons/{comparison['id']}/ballot").json()["items"]
    assert {answer["text"]: answer["ok"] for answer in answers} == {"Half": False, "Sea Breeze": True}
    assert (sealed.count("Fell short"), "cut off" in sealed) == (1, False)
    assert {(run["ok"], run["shortfalls"]) for run in by_key(comparison).values()} == {(None, None)}

    short = by_key(api.create(f"/comparisons/{comparison['id']}/vote", answer=None))["sequential"]
    [shortfall] = short["shortfalls"]
    assert (short["ok"], shortfall["kind"]) == (False, "cut_off")
    standings = api.get(f"/teams/{team['id']}/scoreboard").json()["standings"]
    assert {each["key"]: each["fell_short"] for each in standings} == {"sequential": 1, "single_agent": 0}
    assert client.get(reverse("comparisons:scoreboard", args=[team["id"]])).text.count("1 fell short") == 1
    rows = csv.DictReader(io.StringIO(api.get(f"/teams/{team['id']}/scoreboard.csv").text))
    assert [(row["ok"], row["shortfalls"]) for row in rows] == [("False", shortfall["text"]), ("True", "")]


def test_one_member_alone_is_not_held_to_the_teams_result_from(api, provider, team):
    ana, ben = (member["agent_id"] for member in team["members"])
    api.patch(f"/teams/{team['id']}", result_agent_id=ana)
    runs = by_key(compare(api, team, types=["group_chat"], baseline_agent_id=ben))
    chosen = {key: Run.objects.get(pk=run["run_id"]).spec.result_agent_id for key, run in runs.items()}
    assert chosen == {"group_chat": str(ana), f"agent:{ben}": None}
