import json
from dataclasses import dataclass

from django.db.models import QuerySet

from orchestration.adapters.mcp_endpoint import Endpoint
from orchestration.adapters.tools import calculator, clock, fetch, files, knowledge, python, search, tables, writing
from orchestration.adapters.tools.builtin import Builtin
from orchestration.engine.spec import ASK_USER
from orchestration.models import Agent, McpServer, SearchService

BUILT_IN = "Built in"
SEARCH_NOT_SET_UP = "An admin must first choose a search service on the Tools page."

_BUILTINS: tuple[Builtin, ...] = (
    calculator.CALCULATOR,
    clock.CURRENT_TIME,
    fetch.FETCH_PAGE,
    search.WEB_SEARCH,
    files.READ_ATTACHMENT,
    files.SEARCH_ATTACHMENTS,
    knowledge.SEARCH_KNOWLEDGE,
    writing.WRITE_FILE,
    tables.QUERY_TABLES,
    python.RUN_PYTHON,
)


@dataclass(frozen=True)
class ToolChoice:
    name: str
    label: str
    description: str
    group: str
    asks_first: bool
    """The default, which an agent may override."""
    unusable: str = ""
    """Why it does not work yet. An agent may have it all the same."""


def builtin_tools() -> list[ToolChoice]:
    unusable = {
        search.WEB_SEARCH.name: "" if SearchService.objects.exists() else SEARCH_NOT_SET_UP,
        tables.QUERY_TABLES.name: tables.unusable(),
        python.RUN_PYTHON.name: python.unusable(),
    }
    return [
        *(
            ToolChoice(tool.name, tool.label, tool.summary, BUILT_IN, tool.has_effects, unusable.get(tool.name, ""))
            for tool in _BUILTINS
        ),
        ToolChoice(ASK_USER, "Ask the user", "Puts a question to you, and waits for the answer.", BUILT_IN, False),
    ]


def server_tools(server: McpServer) -> list[ToolChoice]:
    return [
        ToolChoice(name, listed["title"], listed["description"], server.name, asks_first=True)
        for name, listed in server.tools_by_name.items()
    ]


def available_tools() -> list[ToolChoice]:
    """Those of one group come together."""
    return [*builtin_tools(), *(tool for server in McpServer.objects.all() for tool in server_tools(server))]


def agents_using(server: McpServer) -> QuerySet[Agent]:
    """Whoever owns them."""
    return Agent.objects.filter(tools__icontains=f'"{server.prefix}')


def endpoint_of(server: McpServer) -> Endpoint:
    return Endpoint(server.transport, server.target, tuple(json.loads(server.secrets or "{}").items()))


def service_of(configured: SearchService) -> search.Service:
    return search.Service(configured.provider, configured.base_url, configured.api_key)
