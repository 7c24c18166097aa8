"""Django's PostgreSQL backend, but no request fails on a connection that a restart of the server has broken.

With a pool, Django leaves health checks to the pool, which never sees a connection that a thread keeps.
"""

from typing import Any

import psycopg
from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        if not self.pool:
            return connection
        try:
            self.pool.check_connection(connection)
        except psycopg.OperationalError:
            # The pool's own health check sleeps longer after each dead connection, and times out on a pool of them.
            self.pool.putconn(connection)
            self.pool.check()
            return super().get_new_connection(conn_params)
        return connection

    def close_if_health_check_failed(self) -> None:
        """Django calls this before each query. It is for the threads that keep a connection between requests."""
        if self.connection is None or not self.autocommit:
            return
        try:
            # No round trip: one read takes a stopping server's goodbye, and the next finds the socket closed.
            self.connection.pgconn.consume_input()
            self.connection.pgconn.consume_input()
        except psycopg.OperationalError:
            self.close()


def connect_outside_pool(database: Any) -> psycopg.Connection[Any]:
    with database.wrap_database_errors:
        return psycopg.connect(**database.get_connection_params(), autocommit=True)
