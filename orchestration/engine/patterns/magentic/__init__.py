"""Magentic: the loop, the lead's planning, its prompts and how its replies are read."""
