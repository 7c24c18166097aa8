"""Runs of all six types on Redis and PostgreSQL, while their processes are killed, frozen and restarted."""
