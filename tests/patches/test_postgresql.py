from contextlib import closing

import psycopg
import pytest
from django.db import OperationalError
from django.db.utils import ConnectionHandler

from teamsite import environment
from teamsite.patches.postgresql.base import connect_outside_pool

POOL = {"min_size": 4, "max_size": 4, "timeout": 2}


@pytest.fixture
def cut_off(postgresql, django_db_blocker):
    """Makes a connection with a full pool, and then has the server end them all, as a restart does."""
    url, made = postgresql.new_database(), []

    def make(*, kept, **changes):
        config = environment.database(url, None) | changes
        config["OPTIONS"]["pool"] = POOL
        made.append(connection := ConnectionHandler({"default": {}, "cut": config})["cut"])
        connection.pool.open(wait=True)
        if kept:
            connection.connect()
        with psycopg.connect(url) as admin:
            others = "datname = current_database() AND pid <> pg_backend_pid()"
            admin.execute(f"SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE {others}")
        return connection

    with django_db_blocker.unblock():
        yield make
        made[0].close()
        made[0].close_pool()


def one_from(connection):
    with closing(connection.cursor()) as cursor:
        return cursor.execute("SELECT 1").fetchone()[0]


@pytest.mark.parametrize("kept", [True, False])
def test_the_first_query_after_a_restart_succeeds(cut_off, kept):
    assert one_from(cut_off(kept=kept)) == 1


@pytest.mark.parametrize("kept", [True, False])
def test_with_djangos_own_health_checks_it_still_fails(cut_off, kept):
    """When this fails, that half of the patch can go."""
    with pytest.raises(OperationalError):
        one_from(cut_off(kept=kept, ENGINE="django.db.backends.postgresql", CONN_HEALTH_CHECKS=True))


def test_a_connection_outside_the_pool_reaches_the_same_database(cut_off):
    database = cut_off(kept=False)
    with connect_outside_pool(database) as apart:
        assert apart.execute("SELECT current_database()").fetchone() == (database.settings_dict["NAME"],)
