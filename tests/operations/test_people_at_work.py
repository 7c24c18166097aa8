import pytest

from tests.support.provider import hangs


def browser_of(site, person):
    browser = site.client(cookies={"teamsite_session": person.session}, follow_redirects=True)
    browser.get("/account/")
    browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]
    return browser


def test_deactivating_someone_stops_their_run_and_closes_its_stream(site, provider, start_run):
    provider.script(hangs("Half"))
    run = start_run(site)
    request = provider.wait_for(1)
    admin = browser_of(site, site.person(admin=True))

    admin.post(f"/people/{site.user.pk}/deactivate/")
    assert request.closed.wait(30)
    assert site.api.get(run).status_code == 401
    admin.post(f"/people/{site.user.pk}/reactivate/")
    assert site.api.get(run, params={"wait": 60}).json()["status"] == "stopped"


def test_someone_at_their_cap_cannot_send_a_message(site, provider, start_run):
    account = {"username": site.user.name, "is_staff": "on", "max_simultaneous_runs": 1, "monthly_cost_cap": 0}
    browser_of(site, site.user).post(f"/people/{site.user.pk}/", data=account)
    with pytest.raises(AssertionError, match="monthly spending cap"):
        start_run(site)
    assert not provider.requests


def test_the_status_page_shows_admins_who_waits_but_not_what_they_wrote(site, start_run):
    run = start_run(site, "A private question", pause_between_turns=True)
    assert site.api.get(run, params={"wait": 60}).json()["status"] == "waiting"
    page = browser_of(site, site.person(admin=True)).get("/status/").text
    assert "Oldest: run" in page
    assert page.count(">Live<") == 1
    assert "A private question" not in page
    assert browser_of(site, site.person()).get("/status/").status_code == 403


def test_a_forgotten_password_is_reset_from_the_command_line(site):
    link = site.command("reset-password", site.user.name, TEAMSITE_PUBLIC_URL=site.url).stdout.split()[-1]
    assert "Choose a password" in site.client().get(link).text
