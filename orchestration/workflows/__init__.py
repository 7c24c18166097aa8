"""Saving workflows, and workflow files."""
