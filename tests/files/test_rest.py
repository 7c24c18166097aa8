import json

import pytest

from orchestration.gallery import templates
from orchestration.teams.files import use_template
from tests.support.app import Api
from tests.support.provider import says


def upload(api, content):
    return api.client.post("/api/v1/teams/import", content, "application/x-www-form-urlencoded")


def test_a_team_round_trips_without_its_key_address_or_sharing(api, provider):
    team = api.make_team(provider, "selector", "Ana", "Ben", max_stall_count=0, shared=True, published=True)
    exported = api.get(f"/teams/{team['id']}/export")
    assert exported["Content-Disposition"] == 'attachment; filename="crew.json"'
    assert not any(word in exported.text for word in ("key", "127.0.0.1", '_id"', "shared", "published"))

    response = upload(api, exported.content)
    copy = response.json()
    assert (response.status_code, copy["shared"], copy["published"]) == (201, False, False)
    assert copy["notes"] == ["Ana, Ben: set to run on “Model 1” (mock)."]
    assert api.get(f"/teams/{copy['id']}/export").content == exported.content


def test_a_file_just_within_the_limit_is_taken_and_a_larger_or_broken_one_is_not(api):
    members = [{"name": f"M{at}", "system_message": "x" * 200_000} for at in range(26)]
    text = json.dumps(templates()["review-board"].as_file() | {"members": members})
    assert "5 MB" in upload(api, text + " " * 50_000).json()["detail"]
    broken = upload(api, text[:-1])
    assert (broken.status_code, broken.json()["errors"][0]["field"]) == (422, "file")
    assert api.get("/agents").json()["count"] == 0
    assert upload(api, text).status_code == 201


def test_a_conversation_is_found_and_exported_by_its_owner_alone(api, other_user, provider, worker):
    provider.script(says("Herons wade."))
    team = api.make_team(provider, "sequential", "Ana")
    run = api.ask(team, "Tell me about herons")
    hits = api.get("/search", q="HERON").json()["items"]
    assert [(hit["speaker"], hit["snippet"]) for hit in hits] == [
        ("", "Tell me about herons"),
        ("Ana", "Herons wade."),
        ("You", "Tell me about herons"),
    ]
    assert hits[1]["seq"] == api.events(run, "turn_completed")[0]["seq"]
    export = f"/conversations/{run['conversation_id']}/export"
    assert "### Ana\n\nHerons wade." in api.get(export, format="md").text
    assert api.get(export).json()["team"] == "Crew"
    assert api.get(export, format="pdf").status_code == api.get("/search", q="x" * 201).status_code == 422

    stranger = Api(other_user)
    assert stranger.get("/search", q="heron").json()["items"] == []
    assert stranger.get(export).status_code == stranger.get(f"/teams/{team['id']}/export").status_code == 404


@pytest.mark.parametrize("slug", templates())
def test_each_template_completes_a_sample_task_with_no_search_service(api, provider, worker, slug):
    api.make_configuration(provider)
    team = use_template(api.user, templates()[slug])
    run = api.ask({"id": team.pk}, team.sample_tasks[0])
    if team.enable_plan_review:
        run = api.respond(run, "approve")
    assert (run["status"], run["stop_reason"]) == ("completed", "finished")
