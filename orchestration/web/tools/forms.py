from typing import Any

from django import forms

from orchestration.adapters.tools.search import BRAVE_URL
from orchestration.models import McpServer, SearchService
from orchestration.web.conflicts import Stored
from orchestration.web.forms import LITERAL, SECRET, EditForm, SecretLines

_PLAIN = ("name", "transport", "command", "url")


def _text(label: str, example: str, help_text: str) -> forms.CharField:
    widget = forms.TextInput({**LITERAL, "class": "mono", "placeholder": example})
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


class ServerForm(EditForm):
    name = forms.CharField(label="Name", help_text="People see it above its tools when they edit an agent.")
    transport = forms.ChoiceField(label="Connection", choices=McpServer.TRANSPORTS)
    command = _text(
        "Command", "uvx mcp-server-time", "Run without a shell, with Teamsite's own access to this machine."
    )
    url = _text("Address", "https://example.com/mcp", "The server's streamable HTTP endpoint.")
    env = SecretLines("Environment", "=", "API_TOKEN=…", "One a line. Stored encrypted and never shown again.")
    headers = SecretLines(
        "Headers", ":", "Authorization: Bearer …", "One a line. Stored encrypted and never shown again."
    )
    forget = forms.BooleanField(label="Remove the stored values", required=False)

    def __init__(self, data: Any, stored: McpServer | None) -> None:
        self.stored, self.exists = stored or McpServer(), stored is not None
        super().__init__(data, initial={name: getattr(self.stored, name) for name in _PLAIN})

    def stored_fields(self) -> dict[str, Stored]:
        label = "Environment" if self.stored.transport == "stdio" else "Headers"
        return super().stored_fields() | {"secrets": Stored.secret(label, self.stored.encrypted_secrets)}

    def changes(self) -> dict[str, Any]:
        data = self.cleaned_data
        secrets = "env" if data["transport"] == "stdio" else "headers"
        plain = {name: data[name] for name in _PLAIN}
        return {**plain, secrets: data[secrets] or ({} if data["forget"] else None)}


class SearchForm(EditForm):
    provider = forms.ChoiceField(label="Service", choices=SearchService.PROVIDERS)
    base_url = _text("Address", "http://localhost:8080", "Its settings.yml must list json under search.formats.")
    api_key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({**SECRET, "autocomplete": "new-password"}),
        help_text="Stored encrypted and never shown again.",
    )

    def __init__(self, data: Any, stored: SearchService | None) -> None:
        self.stored = stored or SearchService()
        address = self.stored.base_url if self.stored.provider == "searxng" else ""
        super().__init__(data, initial={"provider": self.stored.provider, "base_url": address})
        if self.stored.encrypted_api_key:
            self.fields["api_key"].widget.attrs["placeholder"] = "Leave empty to keep the stored key"

    def stored_fields(self) -> dict[str, Stored]:
        """Setting it up and turning it off happen at this one address, so they count as changes too."""
        state = {"state": Stored("Web search", bool(self.stored.pk), in_form=False)}
        key = {"api_key": Stored.secret("API key", self.stored.encrypted_api_key)}
        return state | super().stored_fields() | key if self.stored.pk else state

    def changes(self) -> dict[str, Any]:
        """The form asks SearXNG for an address alone, and Brave for a key alone."""
        data = self.cleaned_data
        if data["provider"] == "searxng":
            return {**data, "api_key": ""}
        address = self.stored.base_url if self.stored.provider == "brave" else BRAVE_URL
        return {**data, "base_url": address, "api_key": data["api_key"] or None}
