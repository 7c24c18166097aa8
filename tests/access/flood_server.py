"""An MCP server whose one tool says far too much."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("Flood", log_level="ERROR")


@server.tool(structured_output=False)
def pour() -> str:
    return "word " * 200_000


server.run()
