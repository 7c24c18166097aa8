"""An MCP server whose tools show what it was given, or misbehave. With a port as its argument it serves HTTP."""

import asyncio
import os
import sys

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("Workshop", log_level="ERROR")
counted = []


@server.tool()
def pid() -> str:
    return str(os.getpid())


@server.tool()
def count() -> str:
    counted.append(1)
    return str(len(counted))


@server.tool()
def environment() -> str:
    return "\n".join(f"{name}={value}" for name, value in os.environ.items())


@server.tool()
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers.get(name, "")


@server.tool()
def complain() -> str:
    raise ToolError("The shelf is empty.")


@server.tool(structured_output=False)
def pour(megabytes: int) -> str:
    return "a" * megabytes * 2**20


@server.tool()
def crash() -> str:
    os._exit(1)


@server.tool()
async def hang() -> str:
    await asyncio.Event().wait()


for name in ("files.read", "files_read", "x" * 80 + "1", "x" * 80 + "2"):
    server.tool(name=name)((lambda own: lambda: own)(name))

if sys.argv[1:]:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
