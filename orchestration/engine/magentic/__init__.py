"""The Magentic lead: its planning, its prompts and how its replies are read. The loop is in `patterns`."""
