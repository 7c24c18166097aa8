import pytest
from django.conf import settings

from orchestration.engine.limits import MAX_ATTACHMENT_BYTES

from .chat import Chat, stored, upload


@pytest.fixture
def chat(site, provider):
    return Chat(site, provider)


def names(site, path):
    return [file["name"] for file in site.api.get(path).json()["items"]]


def test_past_a_limit_nothing_is_stored(site, chat):
    before, path = stored(site), f"/conversations/{chat.id}/attachments"
    many = upload(site.api, path, {f"{number}.txt": b"x" for number in range(21)})
    large = upload(site.api, path, {"small.txt": b"x", "large.txt": b"x" * (MAX_ATTACHMENT_BYTES + 1)})
    assert (many.status_code, large.status_code) == (422, 422)
    assert "limit is 20" in many.text
    assert "large.txt" in large.text and "25 MB" in large.text
    assert stored(site) == before


def test_files_of_one_name_are_told_apart(site, chat):
    chat.attach({"image.png": b"1"})
    chat.attach({"Image.png": b"2"})
    assert names(site, f"/conversations/{chat.id}/attachments") == ["image.png", "Image (2).png"]


def test_a_message_cannot_name_another_conversations_file(site, provider, chat):
    ids = Chat(site, provider).attach({"notes.txt": b"x"})
    response = site.api.post(f"/conversations/{chat.id}/messages", json={"text": "Hi", "attachment_ids": ids})
    assert response.status_code == 422
    assert "attachment_ids" in response.text


def test_a_download_is_saved_not_shown_and_only_its_owner_gets_it(site, chat):
    [pk] = chat.attach({"résumé;\u202e<b>.html": b"<b>Hello</b>"})
    response = site.client(cookies={settings.SESSION_COOKIE_NAME: site.user.session}).get(f"/files/{pk}/")
    assert response.content == b"<b>Hello</b>"
    assert response.headers["Content-Type"] == "application/octet-stream"
    assert response.headers["Content-Disposition"] == "attachment; filename*=utf-8''r%C3%A9sum%C3%A9%3B%3Cb%3E.html"
    assert "sandbox" in response.headers["Content-Security-Policy"]
    stranger = site.person(admin=True).api
    assert stranger.get(f"/files/{pk}").status_code == 404
    assert upload(stranger, f"/conversations/{chat.id}/attachments", {"a.txt": b"x"}).status_code == 404


def test_a_reference_file_replaces_its_namesake_and_a_bad_one_adds_nothing(site, chat):
    before, path = stored(site), f"/agents/{chat.agents[0]}/files"
    upload(site.api, path, {"policy.md": b"Old"})
    [file] = upload(site.api, path, {"policy.md": b"New"}).json()["items"]
    refused = upload(site.api, path, {"good.md": b"Fine", "cut.pdf": b"%PDF-1.7"})
    assert refused.status_code == 422
    assert "cut.pdf" in refused.text and "corrupt" in refused.text
    assert names(site, path) == ["policy.md"]
    assert site.api.get(f"/files/{file['id']}").text == "New"
    assert site.api.delete(f"{path}/{file['id']}").status_code == 204
    assert stored(site) == before


def test_others_may_read_but_not_change_a_shared_teams_files(site, chat):
    path, colleague = f"/teams/{chat.team}/files", site.person().api
    [file] = upload(site.api, path, {"policy.md": b"Be kind"}).json()["items"]
    assert colleague.get(f"/files/{file['id']}").status_code == 404
    site.api.patch(f"/teams/{chat.team}", json={"shared": True})
    assert colleague.get(f"/files/{file['id']}").text == "Be kind"
    assert colleague.delete(f"{path}/{file['id']}").status_code == 403
    assert upload(colleague, path, {"policy.md": b"Be rude"}).status_code == 403
    site.api.delete(f"/teams/{chat.team}")


@pytest.mark.parametrize("kind", ["agents", "teams"])
def test_a_duplicate_shares_the_files_until_the_last_holder_is_deleted(site, chat, kind):
    before = stored(site)
    original = chat.team if kind == "teams" else site.create("/agents", name="Solo")["id"]
    upload(site.api, f"/{kind}/{original}/files", {"policy.md": b"Be kind"})
    copy = site.create(f"/{kind}/{original}/duplicate")["id"]
    site.api.delete(f"/{kind}/{original}")
    assert names(site, f"/{kind}/{copy}/files") == ["policy.md"]
    assert len(stored(site) - before) == 1
    site.api.delete(f"/{kind}/{copy}")
    assert stored(site) == before
