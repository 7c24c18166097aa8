import re

from playwright.sync_api import expect

from tests.support.browser import check_accessibility

PASSWORD = "correct horse battery"
OPEN_A_SOCKET = """() => new Promise((resolve, reject) => {
    window.socket = new WebSocket(`ws://${location.host}/ws/inbox/`);
    socket.onopen = resolve;
    socket.onerror = reject;
})"""


def choose_password(page, button):
    check_accessibility(page)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.get_by_role("button", name=button).click()


def test_a_newcomer_follows_the_printed_link_then_signs_out_and_in(new_site, open_page):
    site = new_site().serve()
    page = open_page(site)
    page.goto("/")
    expect(page.get_by_text("First time here?")).to_be_visible()

    page.goto(re.search(r"http\S+/setup/\w+", site.server.output)[0])
    page.get_by_label("Username").fill("robin")
    choose_password(page, "Create account")
    page.get_by_text("Settings for robin").click()
    # Its socket may try to reconnect before the next page has loaded, and is rightly refused.
    page.allow_errors(r"/ws/inbox/' failed.* 403")
    page.get_by_role("button", name="Sign out").click()

    page.get_by_label("Username or email").fill("robin")
    check_accessibility(page)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Settings for robin")).to_be_visible()


def test_an_admin_invites_caps_and_deactivates_someone(site, page, open_page):
    name = f"guest-of-{site.user.name}"
    page.goto("/people/")
    check_accessibility(page)
    page.get_by_role("link", name="Invite someone").click()
    page.get_by_label("Username").fill(name)
    page.get_by_role("button", name="Invite").click()

    guest = open_page(site)
    guest.goto(page.locator("[data-copy-source]").inner_text())
    choose_password(guest, "Save and sign in")
    expect(guest.get_by_text(f"Settings for {name}")).to_be_visible()

    their_page = page.url
    check_accessibility(page)
    page.get_by_label("Monthly spending cap").fill("12.5")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text(f"Saved {name}")).to_be_visible()
    guest.goto("/account/")
    expect(guest.get_by_text("$12.50")).to_be_visible()

    guest.evaluate(OPEN_A_SOCKET)
    # Their open page may try to reconnect before the test leaves it, and is rightly refused.
    guest.allow_errors(r"/ws/inbox/' failed.* 403|^\[object Event\]")
    page.goto(their_page)
    page.get_by_role("button", name="Deactivate").click()
    page.locator("#confirm").get_by_role("button", name="Deactivate").click()
    expect(page.get_by_role("button", name="Reactivate")).to_be_visible()
    guest.wait_for_function("() => socket.readyState === WebSocket.CLOSED", polling=50)
    guest.goto("/account/")
    expect(guest.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_token_is_shown_once_and_works_until_revoked(site, page):
    page.goto("/tokens/")
    page.get_by_label("Name", exact=True).fill("<b>Laptop</b>")
    page.get_by_role("button", name="Create token").click()
    token = page.locator("[data-copy-source]").first.inner_text()
    check_accessibility(page)
    api = site.client("/api/v1", headers={"Authorization": f"Bearer {token}"})
    assert api.get("/teams").status_code == 200

    page.reload()
    assert token not in page.content()
    page.get_by_role("button", name="Revoke <b>Laptop</b>").click()
    page.locator("#confirm").get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("Token revoked")).to_be_visible()
    assert api.get("/teams").status_code == 401
