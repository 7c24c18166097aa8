"""Claiming runs fairly, executing them, and recovering them after a crash."""
