import asyncio
import json
import re
import shlex
from collections.abc import Mapping
from itertools import chain, count
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.text import slugify

from orchestration import access
from orchestration.adapters import mcp_client
from orchestration.adapters.mcp_endpoint import Unreachable
from orchestration.adapters.public_http import Refused, check_url
from orchestration.adapters.tools.search import BRAVE_URL
from orchestration.engine.errors import ToolError
from orchestration.models import McpServer, Membership, SearchService, Team, User
from orchestration.queries.tools import agents_using, endpoint_of, service_of
from orchestration.runtime.database import writing

from .editing import require_unchanged
from .versions import record_versions

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")


def save_server(user: User, data: Mapping[str, Any], server: McpServer | None = None) -> McpServer:
    """`env` and `headers` are kept when left out. A server is saved only once it has listed its tools."""
    access.require_admin(user)
    before = server or McpServer()
    server = McpServer.objects.get(pk=before.pk) if before.pk else McpServer()
    _assign(server, data, "name", "transport", "command", "url")
    server.clean_fields(exclude=["slug", "secret_names", "tools"])
    _check_target(server)
    moved = (server.transport, server.target) != (before.transport, before.target)
    if _set_secrets(server, data, moved) or moved:
        server.tools = _listed_tools(server)
    with writing():
        require_unchanged(before)
        server.slug = server.slug or _free_slug(server.name)
        server.save()
    return server


def refresh_server(user: User, server: McpServer) -> McpServer:
    access.require_admin(user)
    server.tools = _listed_tools(server)
    with writing():
        server.save(update_fields=["tools", "updated_at"])
    return server


def delete_server(user: User, server: McpServer) -> None:
    """Agents lose its tools, so that a later server of the same name inherits no permission."""
    access.require_admin(user)
    with writing():
        agents = agents_using(server)
        # Teams are locked before agents, as in saving either.
        teams = Team.objects.filter(pk__in=Membership.objects.filter(agent__in=agents).values("team"))
        team_ids = list(teams.select_for_update().order_by("pk").values_list("pk", flat=True))
        for agent in agents.select_for_update().order_by("pk"):
            agent.tools = [name for name in agent.tools if not name.startswith(server.prefix)]
            agent.asks_first = {name: asks for name, asks in agent.asks_first.items() if name in agent.tools}
            agent.revision += 1
            agent.save()
        record_versions(team_ids, f"The MCP server “{server}” was deleted, and its tools with it")
        server.delete()


def _assign(target: object, data: Mapping[str, Any], *names: str) -> None:
    for name in names:
        if (value := data.get(name)) is not None:
            if not value.strip().isprintable():
                raise ValidationError({name: "Write it on one line, without control characters."})
            setattr(target, name, value.strip())


def _check_address(field: str, url: str) -> None:
    try:
        check_url(url)
    except Refused as refusal:
        raise ValidationError({field: str(refusal)}) from None


def _check_target(server: McpServer) -> None:
    if server.transport == "http":
        server.command = ""
        _check_address("url", server.url)
        return
    server.url = ""
    try:
        words = shlex.split(server.command)
    except ValueError:
        raise ValidationError({"command": "A quotation mark is not closed."}) from None
    if not words:
        raise ValidationError({"command": "Give the command that starts the server, such as: uvx mcp-server-time"})


def _set_secrets(server: McpServer, data: Mapping[str, Any], moved: bool) -> bool:
    field, other = ("env", "headers") if server.transport == "stdio" else ("headers", "env")
    if data.get(other):
        raise ValidationError({other: f"This kind of connection takes {field} instead."})
    given = data.get(field)
    if given is None:
        if moved and server.secret_names:
            stored = ", ".join(server.secret_names)
            raise ValidationError({field: f"Stored values do not follow a server that moves. Enter {stored} again."})
        return False
    for name, value in given.items():
        if not _NAME.fullmatch(name):
            raise ValidationError({field: "A name may hold only letters, digits, hyphens and underscores."})
        if "\0" in value or (field == "headers" and not (value.isascii() and value.isprintable())):
            raise ValidationError({field: f"The value of {name} holds a character that cannot be sent."})
    server.secrets = json.dumps(given) if given else ""
    server.secret_names = list(given)
    return True


def _listed_tools(server: McpServer) -> list[dict[str, Any]]:
    try:
        return asyncio.run(mcp_client.list_tools(endpoint_of(server)))
    except Unreachable as failure:
        raise ValidationError({"command" if server.transport == "stdio" else "url": failure.for_admins}) from None


def _free_slug(name: str) -> str:
    stem = re.sub("[-_]+", "_", slugify(name))[:20].strip("_")
    # Some providers want a tool's name to start with a letter, and hand-off tools have a prefix of their own.
    if not stem[:1].isalpha() or stem.startswith("handoff"):
        stem = f"mcp_{stem}".rstrip("_")
    taken = set(McpServer.objects.values_list("slug", flat=True))
    return next(slug for slug in chain([stem], (f"{stem}_{number}" for number in count(2))) if slug not in taken)


def save_search(user: User, data: Mapping[str, Any]) -> SearchService:
    """`api_key` is kept when left out. The service is saved only once it has answered a search."""
    access.require_admin(user)
    search = SearchService.objects.first() or SearchService(pk=1)
    before = (search.provider, search.base_url)
    _assign(search, data, "provider", "base_url", "api_key")
    search.clean_fields(exclude=["created_at", "updated_at"])
    if search.provider == "brave":
        search.base_url = search.base_url or BRAVE_URL
    _check_address("base_url", search.base_url)
    if search.encrypted_api_key and data.get("api_key") is None and before != (search.provider, search.base_url):
        raise ValidationError({"api_key": "The stored key is not sent to a new address. Enter the key again."})
    if search.provider == "brave" and not search.encrypted_api_key:
        raise ValidationError({"api_key": "Brave Search needs an API key."})
    try:
        asyncio.run(service_of(search).results("weather"))
    except ToolError as failure:
        raise ValidationError({"provider": str(failure)}) from None
    with writing():
        require_unchanged(search)
        search.save()
    return search


def delete_search(user: User) -> None:
    access.require_admin(user)
    with writing():
        SearchService.objects.all().delete()
