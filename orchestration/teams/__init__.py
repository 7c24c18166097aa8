"""Agents and teams: saving, versions, the team check, and team files."""
