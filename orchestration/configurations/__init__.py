"""LLM configurations, which the pages call Models."""
