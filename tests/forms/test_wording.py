"""What the forms say about sharing, names and an ended session."""

from importlib import import_module

from bs4 import BeautifulSoup
from django.apps import apps
from django.test import Client

from orchestration.configurations.configurations import save_configuration
from orchestration.models import LLMConfiguration
from orchestration.teams.teams import save_team
from orchestration.workflows.workflows import save_workflow
from tests.builder.crew import agents, team_of


def text_of(response, selector):
    found = BeautifulSoup(response.text, "html.parser").select(selector)
    return [" ".join(each.text.split()) for each in found]


def test_sharing_lists_what_it_exposes_and_files_say_who_can_open_them(client, admin):
    (ana,), (ben,) = agents(admin, "Ana"), agents(admin, "Ben", shared=True)
    team = team_of(admin, ana, ben, name="Desk")
    ana.files.create(name="salaries.csv", size=1)
    team.files.create(name="plan.md", size=1)
    flow = save_workflow(admin, {"name": "Flow", "nodes": [{"key": "desk", "kind": "team", "team_id": team.pk}]})
    about_ana = "The agent Ana: its system message, and salaries.csv"

    def audience(holder):
        return text_of(client.get(holder.get_absolute_url()), "#reference-files")[0]

    assert text_of(client.get(team.get_absolute_url()), "#exposed li") == [about_ana]
    assert text_of(client.get(flow.get_absolute_url()), "#exposed li") == [
        "The team Desk: its settings and roles, and plan.md",
        about_ana,
    ]
    assert "Only you can open them" in audience(ana)
    save_workflow(admin, {"shared": True}, flow)
    assert "Everyone can open them, because you share Flow." in audience(team)
    save_team(admin, {"shared": True}, team)
    assert "Everyone can open them, because you share Desk; Flow." in audience(ana)


def test_a_model_whose_name_is_taken_gets_a_number(admin):
    fields = {"base_url": "http://localhost:1/v1", "model": "mock"}
    first, second, third = (save_configuration(admin, fields | name) for name in ({}, {}, {"name": "Other"}))
    renamed = save_configuration(admin, {"name": "MOCK"}, third)
    assert [save_configuration(admin, {}, first).name, second.name, renamed.name] == ["mock", "mock (2)", "MOCK (3)"]


def test_models_that_shared_a_name_are_numbered_on_upgrading(db):
    LLMConfiguration.objects.bulk_create(LLMConfiguration(name=name) for name in ("GPT", "gpt", "gpt (2)"))
    import_module("orchestration.migrations.0010_distinct_model_names").number_namesakes(apps, None)
    assert [each.name for each in LLMConfiguration.objects.order_by("pk")] == ["GPT", "gpt (3)", "gpt (2)"]


def test_a_button_pressed_when_signed_out_leads_back_to_its_page(admin):
    admin.set_password("correct horse battery")
    admin.save()
    browser = Client()
    sign_in = browser.post("/teams/1/duplicate/", headers={"Referer": "http://testserver/teams/"}).url
    signed_in = browser.post(sign_in, {"login": "admin", "password": "correct horse battery"})
    assert signed_in.url == "http://testserver/teams/"
