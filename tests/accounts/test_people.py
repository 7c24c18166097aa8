from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from orchestration.access import user_for_token
from orchestration.accounts import accounts, people
from orchestration.editing.errors import Conflict
from orchestration.engine.errors import RunError
from orchestration.models import Delivery, ModelCall, User
from orchestration.runtime.spending import check_monthly_cap

pytestmark = pytest.mark.django_db


def spend(user, days_ago=0, **amounts):
    started_at = timezone.now() - timedelta(days=days_ago)
    ModelCall.objects.create(owner=user, attempt=1, failed=False, started_at=started_at, duration=1, **amounts)


def test_an_invitation_is_emailed_with_the_public_address(client, admin, settings, mailoutbox):
    settings.EMAIL_ENABLED = settings.PUBLIC_URL_IS_SET = True
    settings.PUBLIC_URL = "https://teams.example.com"
    client.force_login(admin)
    client.post("/people/invite/", {"email": "Cy@example.com"})
    invited = User.objects.get(username="cy@example.com")
    assert not invited.is_staff
    assert mailoutbox[0].to == ["cy@example.com"]
    link = mailoutbox[0].body.split()[-1].removeprefix("https://teams.example.com")
    assert "cy@example.com" in Client().get(link).text


def test_names_and_addresses_differ_by_more_than_case(admin):
    people.invite(admin, "Cy", "cy@example.com", False)
    with pytest.raises(ValidationError, match="already called"):
        people.invite(admin, "cY", "", False)
    with pytest.raises(ValidationError, match="already has the address"):
        people.invite(admin, "Di", "CY@example.com", False)


def test_only_admins_manage_people(client, admin, user):
    client.force_login(user)
    for path in ("", "invite/", f"{admin.pk}/", f"{admin.pk}/deactivate/", f"{admin.pk}/reactivate/"):
        assert client.post(f"/people/{path}", {"username": "cy"}).status_code == 403


def test_deactivating_ends_sessions_tokens_and_links(client, admin, user):
    client.force_login(user)
    token, link = accounts.create_token(user, "Laptop"), accounts.password_link_path(user)
    people.deactivate(admin, user.pk)
    assert client.get("/account/").status_code == 302
    assert client.get(link).status_code == 404
    assert user_for_token(token) is None
    people.reactivate(admin, user.pk)
    assert user_for_token(token) == user


def test_the_last_admin_stays(admin, user):
    with pytest.raises(Conflict, match="only admin"):
        people.deactivate(admin, admin.pk)
    with pytest.raises(Conflict, match="only admin"):
        people.update(admin, admin.pk, is_staff=False)
    people.update(admin, user.pk, is_staff=True)
    assert not people.update(admin, admin.pk, is_staff=False).is_staff


@pytest.mark.parametrize(
    "change", [{"max_simultaneous_runs": 0}, {"max_simultaneous_runs": 201}, {"monthly_cost_cap": -1}]
)
def test_a_cap_out_of_range_is_refused_by_name(admin, user, change):
    with pytest.raises(ValidationError) as refusal:
        people.update(admin, user.pk, **change)
    assert refusal.value.message_dict.keys() == change.keys()


def test_the_monthly_cap_counts_this_month_with_estimates_and_nobody_else(admin, user):
    user = people.update(admin, user.pk, monthly_cost_cap=5)
    spend(user, cost=3)
    spend(user, days_ago=32, cost=100)
    spend(admin, cost=100)
    check_monthly_cap(user)
    spend(user, estimated_cost=2)
    with pytest.raises(RunError, match=r"monthly spending cap of \$5.00"):
        check_monthly_cap(user)


def test_no_cap_costs_no_query(user, django_assert_num_queries):
    with django_assert_num_queries(0):
        check_monthly_cap(user)


def test_the_list_takes_no_query_for_each_person(client, admin, django_assert_max_num_queries):
    for person in User.objects.bulk_create(User(username=f"person-{number}") for number in range(60)):
        spend(person, cost=1.25)
    client.force_login(admin)
    with django_assert_max_num_queries(8):
        assert "$1.25" in client.get("/people/").text


PASSWORD = "correct horse battery"


def choose_password(link):
    return Client().post(link, {"password": PASSWORD, "again": PASSWORD})


def test_reactivating_brings_back_no_session_link_or_unsent_notification(client, admin, user):
    client.force_login(user)
    invited = people.invite(admin, "cy", "", False)
    links = [accounts.password_link_path(each, admin) for each in (user, invited)]
    delivery = user.subscriptions.create(kind="webhook").deliveries.create(title="Done", payload={"text": "Private"})
    for person in (user, invited):
        people.deactivate(admin, person.pk)
        people.reactivate(admin, person.pk)

    assert client.get("/account/").status_code == 302
    assert [client.get(link).status_code for link in links] == [404, 404]
    delivery.refresh_from_db()
    assert (delivery.state, delivery.next_attempt_at, delivery.payload) == ("failed", None, {})
    user.refresh_from_db()
    assert choose_password(accounts.password_link_path(user, admin)).status_code == 302


def test_a_link_ends_when_its_issuer_is_no_longer_an_admin(client, admin, user):
    link = accounts.password_link_path(admin, people.update(admin, user.pk, is_staff=True))
    assert client.get(link).status_code == 200
    people.update(admin, user.pk, is_staff=False)
    assert client.get(link).status_code == client.get(link.rpartition("_")[0]).status_code == 404


def test_an_invitation_can_be_withdrawn_until_it_is_used(client, admin):
    client.force_login(admin)
    cy, di = (people.invite(admin, name, "", False) for name in ("cy", "di"))
    link = accounts.password_link_path(cy, admin)
    choose_password(accounts.password_link_path(di, admin))
    assert "Withdrew" in client.post(f"/people/{cy.pk}/withdraw/", follow=True).text
    assert "Deactivate it instead" in client.post(f"/people/{di.pk}/withdraw/", follow=True).text
    people.invite(admin, "cy", "", False)
    assert Client().get(link).status_code == 404


def test_an_address_with_an_apostrophe_is_invited_and_signs_in(client, admin):
    client.force_login(admin)
    client.post("/people/invite/", {"email": "o'brien@example.com"})
    choose_password(accounts.password_link_path(User.objects.get(username="o'brien@example.com")))
    assert Client().post("/sign-in", {"login": "O'Brien@example.com", "password": PASSWORD}).status_code == 302


def test_a_reset_link_ends_tokens_webhooks_and_the_lock_but_a_first_password_ends_nothing(client, user):
    token = accounts.create_token(user, "Laptop")
    user.subscriptions.create(kind="webhook").deliveries.create(title="Done", payload={"text": "Private"})
    email = user.subscriptions.create(kind="email")
    choose_password(accounts.password_link_path(user))
    assert (user_for_token(token), user.subscriptions.count()) == (user, 2)
    for _ in range(5):
        client.post("/sign-in", {"login": "user", "password": "wrong"})
    assert "Too many" in client.post("/sign-in", {"login": "user", "password": PASSWORD}).text

    user.refresh_from_db()
    choose_password(accounts.password_link_path(user))
    assert (user_for_token(token), list(user.subscriptions.all()), Delivery.objects.count()) == (None, [email], 0)
    assert client.post("/sign-in", {"login": "user", "password": PASSWORD}).status_code == 302


def test_a_reset_in_the_terminal_ends_tokens_and_webhooks(user, monkeypatch):
    user.subscriptions.create(kind="webhook")
    token = accounts.create_token(user, "Laptop")
    monkeypatch.setattr("getpass.getpass", lambda prompt: PASSWORD)
    call_command("changepassword", "user")
    assert (user_for_token(token), user.subscriptions.count()) == (None, 0)
