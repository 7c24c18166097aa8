import re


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
    assert "TEAMSITE_PUBLIC_URL" in misdirected.text


def test_behind_a_proxy_everything_is_https(new_site):
    site = new_site(TEAMSITE_PUBLIC_URL="https://teams.example.com").serve()
    assert "https://teams.example.com/setup/" in site.server.output
    assert site.client().get("/sign-in").headers["Location"] == "https://teams.example.com/sign-in"
    page = site.client(headers={"Host": "teams.example.com", "X-Forwarded-Proto": "https"}).get("/sign-in")
    assert page.status_code == 200
    assert "Secure" in page.headers["Set-Cookie"]
    assert page.headers["Strict-Transport-Security"] == "max-age=31536000"


def test_far_too_many_files_are_refused_with_the_limit(site):
    refusal = site.api.post("/conversations/1/attachments", files=[("files", ("note.txt", b"Hi"))] * 150)
    assert refusal.status_code == 413
    assert "20 attachments" in refusal.json()["detail"]


def test_the_longest_message_arrives_whole_in_any_script(site, provider, start_run):
    text = "𝕏" * 200_000
    assert site.api.get(start_run(site, text), params={"wait": 60}).json()["status"] == "completed"
    assert text in provider.requests[0].last
