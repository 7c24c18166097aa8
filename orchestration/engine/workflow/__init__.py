"""Running a workflow's nodes."""
