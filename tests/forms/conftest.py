import pytest


@pytest.fixture
def client(client, admin):
    client.force_login(admin)
    return client
