"""The forms only carry text: the actions judge it."""

import json
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from orchestration.actions.configuration_inputs import read_address
from orchestration.adapters.providers.endpoint import DEFAULT_DEADLINE
from orchestration.adapters.providers.presets import PRESETS, REHEARSAL
from orchestration.models import LLMConfiguration
from orchestration.web.conflicts import Stored
from orchestration.web.forms import LITERAL, EditForm, SecretLines, switch, text_field

_PROVIDERS = [(name, preset.label) for name, preset in PRESETS.items() if name != REHEARSAL]
_PRESET_FIELDS = ("base_url", "hint", "wire_format", "token_cap_field", "needs_key")


def _choice(label: str, choices: Any, help_text: str = "") -> forms.Field:
    return forms.Field(label=label, required=False, help_text=help_text, widget=forms.Select(choices=choices))


def _number(label: str, placeholder: str, help_text: str = "") -> forms.Field:
    return text_field(label, help_text, inputmode="decimal", placeholder=placeholder, autocomplete="off")


class ConnectionForm(EditForm):
    """What it takes to reach a model."""

    provider = _choice("Provider", _PROVIDERS)
    base_url = text_field("Base URL", " ", forms.TextInput, inputmode="url", **LITERAL)
    api_key = text_field(
        "API key",
        "Stored encrypted and never shown again.",
        forms.PasswordInput,
        **{"autocomplete": "new-password", "data-secret": True},
    )
    api_version = text_field("API version", "", forms.TextInput, placeholder="YYYY-MM-DD", **LITERAL)
    model = text_field("Model", "", forms.TextInput, **LITERAL)

    presets = {name: {field: getattr(each, field) for field in _PRESET_FIELDS} for name, each in PRESETS.items()}

    def connection(self) -> dict[str, Any]:
        fields = {name: self.typed(name) or "" for name in ("provider", "base_url", "api_version", "model")}
        return fields | ({"api_key": key} if (key := self.typed("api_key")) else {})


class WelcomeForm(ConnectionForm):
    exists = False

    def __init__(self, data: Any, environment: dict[str, str]) -> None:
        try:
            self.offered = read_address(environment.get("base_url", PRESETS["openai"].base_url)) | environment
        except ValueError:
            self.offered = {}
        self.environment_key = self.offered.pop("api_key", "")
        super().__init__(data, initial=self.offered)
        if self.environment_key:
            self.fields["api_key"].widget.attrs |= {"placeholder": "Taken from the environment", "data-stored": True}

    def connection(self) -> dict[str, Any]:
        """The environment's key goes to the environment's address only."""
        fields = super().connection()
        if self.environment_key and fields["base_url"] == self.offered["base_url"]:
            fields.setdefault("api_key", self.environment_key)
        return fields


class ConfigurationForm(ConnectionForm):
    name = text_field("Name", "What people see when they choose a model.", placeholder="The model's name")
    forget_key = switch("Remove the stored key", "")

    temperature = _number("Temperature", "Not sent")
    top_p = _number("Top P", "Not sent")
    reasoning_effort = text_field("Reasoning effort", "", forms.TextInput, placeholder="Not sent", list="efforts")
    max_output_tokens = _number("Max output tokens", "Not sent")

    context_tokens = _number(
        "Context size",
        "Automatic",
        "How many tokens the model can hold at once, its reply included. Longer conversations are summarised to fit. "
        "Left empty, Teamsite finds it out.",
    )

    fallback_id = _choice("Fallback", [], "Takes over a call when this model keeps failing.")
    deadline = _number("Deadline", str(DEFAULT_DEADLINE), "Seconds for one whole reply.")
    max_concurrent_calls = _number("Max concurrent calls", "No limit", "For each worker. Further calls wait.")

    input_price = _number("Input price", "")
    output_price = _number("Output price", "")
    cached_input_price = _number("Cached input price", "")

    wire_format = _choice("Wire format", LLMConfiguration.WIRE_FORMATS, "Newer OpenAI models need Responses for tools.")
    token_cap_field = _choice(
        "Token cap field", LLMConfiguration.TOKEN_CAP_FIELDS, "How Chat Completions is told Max output tokens."
    )
    fold_system_message = switch(
        "Fold the system message", "Puts it in the first user message, for models with no system role."
    )
    accepts_images = switch(
        "Send images", "When off, or when the provider refuses them, the model gets a note instead."
    )
    extra_headers = SecretLines(
        "Extra headers", ":", "X-Team: research", "One a line. Stored encrypted and never shown again."
    )
    forget_headers = switch("Remove the stored headers", "")
    extra_body = text_field(
        "Extra body fields",
        "A JSON object, added to every request.",
        forms.Textarea,
        **{"rows": 2, "class": "mono", "placeholder": '{"seed": 7}', **LITERAL},
    )

    SECTIONS = {
        "parameters": ("temperature", "top_p", "reasoning_effort", "max_output_tokens"),
        "context": ("context_tokens",),
        "reliability": ("fallback_id", "deadline", "max_concurrent_calls"),
        "price": ("input_price", "output_price", "cached_input_price"),
        "compatibility": ("wire_format", "token_cap_field", "fold_system_message", "accepts_images", "extra_body"),
    }

    def __init__(self, data: Any, stored: LLMConfiguration | None) -> None:
        preset = PRESETS["openai"]
        self.stored = stored or LLMConfiguration(
            provider="openai",
            base_url=preset.base_url,
            wire_format=preset.wire_format,
            token_cap_field=preset.token_cap_field,
        )
        super().__init__(data, initial=self._shown())
        self.exists = stored is not None
        others = LLMConfiguration.objects.exclude(provider=REHEARSAL).exclude(pk=self.stored.pk).order_by("name")
        self.fields["fallback_id"].widget.choices = [("", "None"), *others.values_list("pk", "name")]
        for name, is_stored in {
            "api_key": self.stored.has_api_key,
            "extra_headers": self.stored.has_extra_headers,
        }.items():
            if is_stored:
                self.fields[name].widget.attrs |= {
                    "placeholder": "Leave empty to keep what is stored",
                    "data-stored": True,
                }

    def stored_fields(self) -> dict[str, Stored]:
        return super().stored_fields() | {
            "api_key": Stored.secret("API key", self.stored.encrypted_api_key),
            "extra_headers": Stored.secret("Extra headers", self.stored.encrypted_header_json),
        }

    def _shown(self) -> dict[str, Any]:
        names = ["name", "provider", "base_url", "api_version", "model", *sum(self.SECTIONS.values(), ())]
        body = json.dumps(self.stored.extra_body, indent=2, ensure_ascii=False) if self.stored.extra_body else ""
        return {name: getattr(self.stored, name) for name in names} | {"extra_body": body}

    def connection(self) -> dict[str, Any]:
        fields = super().connection()
        if self.typed("forget_key"):
            fields.setdefault("api_key", "")
        try:
            headers = self.fields["extra_headers"].clean(self.data.get("extra_headers"))
        except ValidationError as error:
            raise ValidationError({"extra_headers": error.messages}) from None
        return fields | ({"extra_headers": headers or {}} if headers or self.typed("forget_headers") else {})

    def changes(self) -> dict[str, Any]:
        typed = {name: self.typed(name) for section in self.SECTIONS.values() for name in section}
        fields = self.connection() | {name: None if value == "" else value for name, value in typed.items()}
        fields |= {"deadline": fields["deadline"] or DEFAULT_DEADLINE, "extra_body": _json_object(fields["extra_body"])}
        name = (self.typed("name") or "").strip() or (self.typed("model") or "").strip()
        return fields | ({"name": name} if name else {})

    def open_sections(self) -> set[str]:
        """Those that hold an error, or something other than the usual."""
        preset = PRESETS[self.stored.provider]
        usual = LLMConfiguration(wire_format=preset.wire_format, token_cap_field=preset.token_cap_field)
        sections = {
            section
            for section, names in self.SECTIONS.items()
            if any(name in self.errors or getattr(self.stored, name) != getattr(usual, name) for name in names)
        }
        return sections | (
            {"compatibility"} if self.stored.has_extra_headers or "extra_headers" in self.errors else set()
        )


def _json_object(text: str | None) -> dict[str, Any]:
    try:
        fields = json.loads((text or "").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise ValidationError({"extra_body": f"This is not valid JSON: {error}."}) from None
    if not isinstance(fields, dict):
        raise ValidationError({"extra_body": 'Write a JSON object, such as {"seed": 7}.'})
    return fields
