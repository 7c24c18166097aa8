"""Runs teams and workflows. Plain async Python: what it needs from outside is in `ports.py`."""
