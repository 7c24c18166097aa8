import time
from urllib.parse import parse_qs, urlsplit

import jwt

from tests.support.loopback import loopback_server


def start(browser):
    assert "form-action" not in browser.get("/sign-in").headers["Content-Security-Policy"]
    form = {"csrfmiddlewaretoken": browser.cookies["csrftoken"], "next": "/account/"}
    return browser.post("/oidc/sso/login/", data=form)


def test_single_sign_on_admits_only_invited_people_with_a_verified_address(new_site):
    claims = {}

    def identity_provider(path, body):
        if path == "/token":
            identity = {"iss": issuer, "aud": "teamsite", "exp": time.time() + 600, **claims}
            return {"access_token": "access", "id_token": jwt.encode(identity, jwt.Key.load("k" * 32, "HS256"))}
        if path == "/userinfo":
            return claims
        endpoints = {f"{name}_endpoint": f"{issuer}/{name}" for name in ("authorization", "token", "userinfo")}
        return {"issuer": issuer, "jwks_uri": f"{issuer}/keys", **endpoints}

    def sign_on(outcome="code=granted", **identity):
        claims.update(identity)
        browser = site.client()
        asked = parse_qs(urlsplit(start(browser).headers["Location"]).query)
        return browser.get(f"{asked['redirect_uri'][0]}?{outcome}&state={asked['state'][0]}", follow_redirects=True)

    with loopback_server(identity_provider) as issuer:
        site = new_site(
            TEAMSITE_OIDC_ISSUER=issuer, TEAMSITE_OIDC_CLIENT_ID="teamsite", TEAMSITE_OIDC_CLIENT_SECRET="secret"
        ).serve()
        site.person("ana", email="ana@example.com")

        assert "has no account" in sign_on(sub="2", email="ben@example.com", email_verified=True).text
        assert "no verified email" in sign_on(sub="2", email="ana@example.com", email_verified=False).text
        assert "cancelled" in sign_on("error=access_denied").text
        assert "Signed in as ana" in sign_on(sub="1", email="Ana@example.com", email_verified=True).text
        assert "Signed in as ana" in sign_on(sub="1", email="renamed@example.com").text

    assert "did not finish" in start(site.client()).text
