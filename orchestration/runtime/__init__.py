"""Joins the engine to the database, to Celery and to the people who watch."""
