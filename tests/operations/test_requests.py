import re

import pytest
from django.core.exceptions import ImproperlyConfigured

from teamsite import environment
from tests.integrations.calling import make_team


def test_static_files_are_compressed_and_kept_only_under_their_own_fingerprint(site):
    browser = site.client()
    address = re.search(r"/static/(\w+)/css/base\.css", browser.get("/sign-in").text)
    current = browser.get(address[0])
    assert current.headers["Content-Encoding"] == "gzip"
    assert "immutable" in current.headers["Cache-Control"]
    other_version = browser.get(address[0].replace(address[1], "0" * 12))
    assert other_version.headers["Cache-Control"] == "no-cache"
    assert other_version.text == current.text
    assert browser.get("/static/%2e%2e/manage.py").status_code == 404


def test_pages_guard_against_other_sites(site):
    browser = site.client(cookies={"teamsite_session": site.user.session})
    policy = browser.get("/tokens/").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy
    assert browser.post("/tokens/", data={"name": "No CSRF token"}).status_code == 403
    misdirected = browser.get("/tokens/", headers={"Host": "elsewhere.example"})
    assert misdirected.status_code == 400
    assert "TEAMSITE_ALLOWED_HOSTS" in misdirected.text


def test_behind_a_proxy_everything_is_https(new_site):
    site = new_site(TEAMSITE_PUBLIC_URL="https://teams.example.com", TEAMSITE_ALLOWED_HOSTS="web,.example.com").serve()
    assert "https://teams.example.com/setup/" in site.server.output
    assert site.client().get("/sign-in").headers["Location"] == "https://teams.example.com/sign-in"
    page = site.client(headers={"Host": "teams.example.com", "X-Forwarded-Proto": "https"}).get("/sign-in")
    assert page.status_code == 200
    assert "Secure" in page.headers["Set-Cookie"]
    assert page.headers["Strict-Transport-Security"] == "max-age=31536000"

    program = site.with_new_admin().api
    assert program.get(f"{site.url}/v1/models", headers={"Host": "web:8000"}).status_code == 200
    assert "https_required" in program.get(f"{site.url}/v1/models", headers={"Host": "teams.example.com"}).text


def test_further_host_names_are_answered_and_stay_out_of_links(new_site, provider):
    site = new_site(TEAMSITE_ALLOWED_HOSTS="host.docker.internal, Web:8000").serve().with_new_admin()
    body = {"model": make_team(site, provider)["id"], "input": "Go"}
    for host in ("host.docker.internal:8000", "web"):
        answer = site.api.post(f"{site.url}/v1/responses", json=body, headers={"Host": host}).json()
        assert answer["teamsite"]["url"].startswith(f"{site.url}/conversations/")
        assert site.api.get("/teams", headers={"Host": host}).status_code == 200
    assert f"{site.url}/api/v1/teams" in site.api.get("/docs", headers={"Host": "web"}).text
    refusal = site.api.get(f"{site.url}/v1/models", headers={"Host": "elsewhere.example"})
    assert "TEAMSITE_ALLOWED_HOSTS" in refusal.json()["error"]["message"]


@pytest.mark.parametrize("value", ["http://web", "*", "my_web"])
def test_a_host_name_that_could_never_match_is_refused_by_name(monkeypatch, value):
    monkeypatch.setenv("TEAMSITE_ALLOWED_HOSTS", f"web,{value}")
    with pytest.raises(ImproperlyConfigured, match=f"TEAMSITE_ALLOWED_HOSTS .* not {re.escape(value)}"):
        environment.further_hosts()


def test_far_too_many_files_are_refused_with_the_limit(site):
    refusal = site.api.post("/conversations/1/attachments", files=[("files", ("note.txt", b"Hi"))] * 11_001)
    assert refusal.status_code == 413
    assert "20 attachments" in refusal.json()["detail"]


def test_the_longest_message_arrives_whole_in_any_script(site, provider, start_run):
    text = "𝕏" * 200_000
    assert site.api.get(start_run(site, text), params={"wait": 60}).json()["status"] == "completed"
    assert text in provider.requests[0].last
