import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from orchestration.gallery import templates
from tests.support.browser import check_accessibility
from tests.support.provider import DEFAULT_TEXT, says, says_json


@pytest.fixture
def agent(site, provider):
    """Its model, being the one that the user last chose, is what templates and drafts get."""
    model = site.create("/llm-configurations", name="Scripted", base_url=provider.url, model="test-model")
    return site.create("/agents", name="Ana", llm_configuration_id=model["id"])


def test_from_the_gallery_to_a_sent_message_in_three_clicks(page, agent, provider):
    page.goto("/")
    clicks = [
        page.get_by_role("link", name="Gallery", exact=True),
        page.get_by_role("button", name="Use Writing desk"),
        page.get_by_role("button", name="Write a 500-word blog post"),
    ]
    for target in clicks:
        target.click()
    assert "500-word blog post" in provider.wait_for(1).last
    expect(page.get_by_text(DEFAULT_TEXT).last).to_be_attached()


def test_a_template_is_previewed_customised_exported_and_imported(page, agent):
    page.goto("/gallery/")
    check_accessibility(page)
    page.get_by_role("link", name="Support triage").click()
    check_accessibility(page)
    page.get_by_role("button", name="Customise").click()
    page.locator("main .menu > summary").first.click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    content = Path(download.value.path()).read_bytes()
    assert json.loads(content)["settings"]["handoff_rules"]["Billing Specialist"] == ["Triage"]

    def upload(content):
        page.get_by_label("Team file").set_input_files({"name": "team.json", "mimeType": "", "buffer": content})
        page.get_by_role("button", name="Import").click()

    page.goto("/teams/import/")
    upload(content.replace(b'"handoff"', b"handoff"))
    expect(page.get_by_text("Line 6, column 16")).to_be_visible()
    check_accessibility(page)
    upload(content)
    expect(page.get_by_text("run on “Scripted")).to_be_visible()
    expect(page.get_by_role("heading", name="Imported “Support triage”")).to_be_visible()


def test_a_described_team_is_reviewed_before_it_is_saved(page, agent, provider, site):
    members = [{"name": "Poet", "role": "Writes", "system_message": "You rhyme.", "tools": ["calculator"]}]
    provider.script(says_json({"name": "Verse desk", "team_type": "group_chat", "members": members}))

    def saved():
        return [team["team_type"] for team in site.api.get("/teams").json()["items"] if team["name"] == "Verse desk"]

    page.goto("/gallery/describe/")
    page.get_by_label("What should the team do?").fill("Write birthday poems")
    page.get_by_role("button", name="Draft the team").click()
    expect(page.locator("input[name=name]")).to_have_value("Verse desk")
    assert saved() == []
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Saved “Verse desk”")).to_be_visible()
    assert saved() == ["group_chat"]


def test_a_search_hit_stays_text_and_leads_to_its_message(page, agent, provider, site):
    provider.script(says("Try `<img src=x>` for the Ünïcorn."))
    team = site.create("/teams", name="Solo", members=[{"agent_id": agent["id"]}])
    conversation = site.create("/conversations", team_id=team["id"])
    run = site.create(f"/conversations/{conversation['id']}/messages", text="Any ideas?")
    site.api.get(f"/runs/{run['id']}?wait=30")

    page.goto("/search/")
    page.get_by_role("searchbox").fill("ünïcorn <img")
    expect(page.locator(".hit mark")).to_have_text(["<img", "Ünïcorn"])
    check_accessibility(page)
    page.locator(".hit").click()
    expect(page.locator(":has(> :target)")).to_contain_text("Ünïcorn")


def test_no_sample_task_needs_a_file_since_a_click_sends_it():
    assert [task for team in templates().values() for task in team.sample_tasks if "attach" in task.lower()] == []
