from django.db import models

from .base import Timestamped
from .fields import Secret


class SearchService(Timestamped):
    """Where `web_search` looks. There is one at most."""

    PROVIDERS = (("searxng", "SearXNG"), ("brave", "Brave Search"))

    provider = models.CharField("Service", max_length=20, choices=PROVIDERS, default="searxng")
    base_url = models.CharField("Address", max_length=500, blank=True)
    encrypted_api_key = models.TextField(blank=True, editable=False)

    api_key = Secret()

    def __str__(self) -> str:
        return self.get_provider_display()


class McpServer(Timestamped):
    TRANSPORTS = (("stdio", "Command (stdio)"), ("http", "Address (streamable HTTP)"))
    SEPARATOR = "__"

    name = models.CharField("Name", max_length=100)
    slug = models.CharField(max_length=30, unique=True, editable=False, help_text="Begins its tools' names for good.")
    transport = models.CharField("Connection", max_length=10, choices=TRANSPORTS, default="stdio")
    command = models.CharField("Command", max_length=2000, blank=True)
    url = models.CharField("Address", max_length=2000, blank=True)
    encrypted_secrets = models.TextField(blank=True, editable=False)
    secret_names = models.JSONField(default=list, editable=False)
    tools = models.JSONField(default=list, editable=False, help_text="As the server last listed them.")

    secrets = Secret()
    """A JSON object: the environment of a command, or the headers for an address."""

    class Meta:
        ordering = ("name", "pk")

    def __str__(self) -> str:
        return self.name

    @property
    def target(self) -> str:
        return self.command if self.transport == "stdio" else self.url

    @property
    def prefix(self) -> str:
        return self.slug + self.SEPARATOR

    @property
    def tools_by_name(self) -> dict[str, dict]:
        """Under the names that agents know them by."""
        return {self.prefix + tool["name"]: tool for tool in self.tools}
