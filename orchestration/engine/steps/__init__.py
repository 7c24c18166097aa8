"""Recorded steps: running a function again replays what it recorded, and goes on from the first missing step."""
