import pytest
from django.core.cache import cache
from django.db import connection
from django.test import Client

from orchestration.accounts import accounts
from orchestration.models import User

pytestmark = pytest.mark.django_db

PASSWORD = "correct horse battery"


def choose(client, link, password=PASSWORD, **more):
    return client.post(link, {"password": password, "again": password, **more})


def sign_in(client, login, password=PASSWORD, **more):
    return client.post("/sign-in", {"login": login, "password": password, **more})


def signed_in(client):
    return client.get("/account/").status_code == 200


@pytest.fixture
def ana():
    return User.objects.create_user("Ana", "ana@example.com", PASSWORD)


def test_the_set_up_link_creates_the_admin_once(client):
    link = accounts.setup_link_path()
    assert choose(client, link, username="ana").url == "/"
    assert signed_in(client)
    assert accounts.setup_link_path() is None
    assert choose(Client(), link, username="ben").status_code == 404
    assert list(User.objects.values_list("username", "is_staff")) == [("ana", True)]


def test_an_admin_made_for_a_token_gets_a_password_through_the_link_already_printed(client):
    link = accounts.setup_link_path()
    admin = accounts.find_or_create_account("robin")
    assert 'value="robin"' in client.get(link).text
    choose(client, link, username="robin")
    assert User.objects.get() == admin
    assert User.objects.get().check_password(PASSWORD)


def test_a_used_set_up_link_stays_dead_when_a_new_one_is_needed(client):
    link = accounts.setup_link_path()
    choose(client, link, username="ana")
    User.objects.update(password="!")
    assert accounts.setup_link_path() not in (None, link)


def test_a_guessed_set_up_link_creates_nobody(client):
    assert choose(client, "/setup/" + "0" * 40, username="ben").status_code == 404
    assert not User.objects.exists()


def test_a_weak_password_is_refused_and_the_name_is_kept(client):
    page = choose(client, accounts.setup_link_path(), "password", username="ana").text
    assert "too common" in page
    assert 'value="ana"' in page
    assert not User.objects.exists()


@pytest.mark.parametrize("login", ["Ana", "ana", "ANA@example.com"])
def test_people_sign_in_by_name_or_address_and_return_to_their_page(client, ana, login):
    assert client.get("/tokens/").url == "/sign-in?next=/tokens/"
    assert sign_in(client, login, next="/tokens/").url == "/tokens/"
    client.post("/sign-out")
    assert not signed_in(client)


def test_signing_in_never_leads_to_another_site(client, ana):
    assert sign_in(client, "ana", next="https://elsewhere.example/").url == "/"


def test_five_wrong_passwords_lock_the_account_for_every_process(client, ana):
    for attempt in range(5):
        assert "do not match" in sign_in(Client(REMOTE_ADDR=f"10.0.0.{attempt}"), "ana", "wrong").text
    assert "Too many failed attempts" in sign_in(client, "ana").text
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM teamsite_cache")
        assert cursor.fetchone()[0] > 0
    cache.clear()
    sign_in(client, "ana")
    assert signed_in(client)


def test_a_deactivated_person_is_told_so(client, ana):
    User.objects.update(is_active=False)
    assert "deactivated" in sign_in(client, "ana").text
    assert not signed_in(client)


def test_changing_the_password_needs_the_old_one_and_signs_out_other_browsers(client, ana):
    elsewhere = Client()
    sign_in(client, "ana")
    sign_in(elsewhere, "ana")
    assert "not your current password" in choose(client, "/account/", "a new phrase", current_password="no").text
    assert signed_in(elsewhere)
    choose(client, "/account/", "a new phrase", current_password=PASSWORD)
    assert signed_in(client)
    assert not signed_in(elsewhere)


def test_a_password_link_works_once(client, ana):
    link = accounts.password_link_path(ana)
    choose(client, link, "a new phrase")
    assert signed_in(client)
    assert choose(Client(), link, "another phrase").status_code == 404
    assert User.objects.get().check_password("a new phrase")
