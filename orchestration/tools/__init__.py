"""MCP servers, the search service, and the tools that a person always allows."""
