"""The pages of knowledge bases, without a browser."""

import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile

from orchestration.knowledge.indexing import take_turn
from orchestration.models import Document, EmbeddingService, KnowledgeBase, LLMConfiguration, Team
from orchestration.runtime.worker import leases
from tests.builder.crew import agents, team_of
from tests.files.test_gallery import real_model
from tests.forms.test_stale import save_twice
from tests.forms.test_wording import text_of
from tests.support.forms import fields
from tests.support.knowledge import index_all

HELPDESK = "/gallery/handbook-helpdesk/"


@pytest.fixture
def client(client, admin):
    client.force_login(admin)
    return client


@pytest.fixture
def url(handbook):
    return f"/knowledge/{handbook.pk}/"


def link(response, selector):
    return BeautifulSoup(response.text, "html.parser").select_one(selector)["href"]


def test_a_base_is_made_once_and_a_stale_tab_does_not_share_it_again(client, api):
    sent = fields(client.get("/knowledge/new/")) | {"name": "Policies", "shared": "on"}
    first, second = (client.post("/knowledge/new/", sent)["Location"] for _ in range(2))
    assert first == second == KnowledgeBase.objects.get().get_absolute_url()
    stale = fields(client.get(f"{first}settings/")) | {"name": "Rules"}
    api.patch(f"/knowledge-bases/{KnowledgeBase.objects.get().pk}", shared=False)
    assert save_twice(client, f"{first}settings/", stale) == {"Share with everyone": ["Off", "On"]}
    assert KnowledgeBase.objects.values_list("name", "shared").get() == ("Rules", False)


def test_documents_are_followed_filtered_tried_again_and_deleted(client, handbook, url):
    files = [SimpleUploadedFile(name, b"Leave is paid.") for name in ("leave.md", "broken.pdf", "torn.docx")]
    client.post(f"{url}documents/", {"files": files, "paths": [f"hr/{file.name}" for file in files]})
    page = client.get(url)
    assert text_of(page, "#bars .num") == ["0 of 3"]
    assert "An admin has switched search by meaning off." in text_of(page, "#keywords-only")[0]
    index_all()

    assert text_of(client.get(url), "#bars, .tabs a") == ["All 3", "Pending 0", "Failed 2"]
    assert text_of(client.get(url, {"q": "LEAVE"}), ".documents a") == ["hr/leave.md"]
    failed = client.get(url, {"status": "failed"})
    assert text_of(failed, ".documents a") == ["hr/broken.pdf", "hr/torn.docx"]
    assert all(reason.startswith("It is corrupt") for reason in text_of(failed, ".documents .errorlist"))

    torn = Document.objects.get(name="hr/torn.docx").pk
    back = client.post(f"{url}documents/retry/?status=failed", {"document": torn}).url
    assert (back, handbook.counts()) == (f"{url}?status=failed#documents", (3, 1, 1))
    client.post(f"{url}documents/delete/", {"document": "failed"})
    assert list(handbook.documents()) == ["hr/leave.md", "hr/torn.docx"]
    said = [client.post(f"{url}documents/delete/", {"document": torn}, follow=True).text for _ in range(2)]
    assert ("Deleted 1 document." in said[0], "Deleted 1 document." in said[1]) == (True, False)


def test_bars_that_stand_still_say_why(client, handbook, url, quick_reader):
    def said():
        return text_of(client.get(url), "#bars .help")[0]

    EmbeddingService.objects.update(kind="local")
    handbook.add({"a.md": "Text"})
    assert said().startswith("No worker is running")
    leases.renew("worker", [], True)
    assert said().startswith("Indexing goes on")
    take_turn()
    assert said().startswith("The model for search by meaning is being fetched")


def test_a_hit_is_what_the_api_gives_and_opens_at_its_passage(client, handbook, url):
    sections = [f"# Part {number}\n\nNothing here." for number in range(700)]
    handbook.index({"a.md": "\n\n".join([*sections, "# Fees\n\nFees are reimbursed.", *sections])})
    hits = client.get(f"{url}search/", {"q": "fee"})
    assert text_of(hits, ".hits .clamp") == [" ".join(hit["text"].split()) for hit in handbook.search("fee")["items"]]
    assert text_of(client.get(link(hits, ".hits a")), ".passage") == ["Fees Fees are reimbursed."]


def test_only_a_pdf_opens_in_the_browser_and_never_as_a_page(client, handbook):
    script = "<script>alert(1)</script>"
    handbook.add({"a.pdf": f"%PDF-{script}", "b.pdf": script, "c.html": script, "d.svg": f"<svg>{script}</svg>"})
    shown, *others = (
        client.get(f"/knowledge/documents/{each['id']}/original/") for each in handbook.documents().values()
    )
    assert (shown["Content-Type"], shown["X-Content-Type-Options"]) == ("application/pdf", "nosniff")
    assert shown["Content-Disposition"].startswith("inline")
    assert [each["Content-Disposition"].partition(";")[0] for each in others] == ["attachment"] * 3
    assert all(each["Content-Security-Policy"].endswith("sandbox") for each in others)


def test_the_page_and_the_question_before_deleting_say_who_uses_it(client, admin, other_user, handbook, url):
    handbook.api.patch(handbook.path, shared=True)
    agents(other_user, "Secret", knowledge_base_ids=[handbook.pk])
    team_of(admin, *agents(admin, "Ana", knowledge_base_ids=[handbook.pk]), shared=True)
    handbook.api.patch(handbook.path, shared=False)
    page = client.get(url)
    assert text_of(page, ".pickers li") == [
        "Ana agent Other people can use this agent, but get answers without these documents until you share them too.",
        "1 other team or agent",
    ]
    assert "These will have to answer without it: the agent “Ana”, 1 other team or agent." in page.text
    assert "Secret" not in page.text


def test_the_helpdesk_asks_for_a_base_and_is_made_once_for_each(client, admin, other_user):
    real_model()
    theirs = KnowledgeBase.objects.create(owner=other_user, name="Handbook").pk
    assert client.post(f"{HELPDESK}use/").url == "/knowledge/new/"
    first, second = (KnowledgeBase.objects.create(owner=admin, name=name).pk for name in ("Rules", "Prices"))
    for refused in ([], [theirs], ["x"]):
        assert client.post(f"{HELPDESK}use/", {"knowledge_base_ids": refused}).url == HELPDESK
    assert text_of(client.get(HELPDESK), "#knowledge strong") == ["Prices", "Rules"]
    for pk in (first, second, first):
        client.post(f"{HELPDESK}use/", {"knowledge_base_ids": [pk]})
    assert [team.knowledge_base_ids for team in Team.objects.order_by("pk")] == [[first], [second]]


def test_the_admins_choice_is_checked_and_a_provider_is_named_where_files_are_dropped(client, url):
    page = "/knowledge/embeddings/"
    refused = client.post(page, fields(client.get(page)) | {"kind": "folder", "folder": "models"})
    assert text_of(refused, ".errorlist") == ["There is no such folder on the server. Give its full path."]
    client.post(page, fields(client.get(page)) | {"kind": "local"})
    assert EmbeddingService.objects.get().kind == "local"
    assert "provider" not in text_of(client.get(url), "#upload")[0]
    model = LLMConfiguration.objects.create(name="Hosted", base_url="http://127.0.0.1:9/v1", model="m")
    EmbeddingService.objects.update(kind="provider", llm_configuration=model, model="small")
    assert "“Hosted” for search by meaning, so the text of every document" in text_of(client.get(url), "#upload")[0]
