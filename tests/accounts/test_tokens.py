import pytest

from orchestration.access import user_for_token
from orchestration.accounts import accounts
from orchestration.models import ApiToken, User

pytestmark = pytest.mark.django_db


def test_a_token_finds_its_owner_in_one_query_and_is_not_stored(user, django_assert_num_queries):
    token = accounts.create_token(user, "Laptop")
    with django_assert_num_queries(1):
        assert user_for_token(token) == user
    assert token[3:-4] not in str(list(ApiToken.objects.values()))


@pytest.mark.parametrize("token", ["", "ts_unknown", "\0", "\ud800"])
def test_anything_else_finds_nobody(user, token):
    accounts.create_token(user, "Laptop")
    assert user_for_token(token) is None


def test_only_its_owner_sees_and_revokes_a_token(client, user, other_user):
    token = accounts.create_token(user, "Laptop")
    revoke = f"/tokens/{user.tokens.get(name='Laptop').pk}/revoke/"
    client.force_login(other_user)
    assert "Laptop" not in client.get("/tokens/").text
    assert client.post(revoke).status_code == 404
    client.force_login(user)
    assert "Laptop" in client.get("/tokens/").text
    client.post(revoke)
    assert user_for_token(token) is None


def test_the_first_account_is_an_admin_and_later_ones_are_not():
    first, second = accounts.find_or_create_account("ana"), accounts.find_or_create_account("ben")
    assert (first.is_staff, second.is_staff) == (True, False)
    assert accounts.find_or_create_account(None) == first
    assert accounts.find_or_create_account("BEN") == second
    assert User.objects.count() == 2
