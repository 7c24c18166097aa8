"""Webhooks and emails about runs."""
