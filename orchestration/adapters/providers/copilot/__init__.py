"""A GitHub Copilot agent as a model."""
