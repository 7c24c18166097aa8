"""Pushing a run's events and streamed text to whoever follows it."""
