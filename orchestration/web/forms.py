"""What the editing forms share. They only carry text: the actions judge it."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

LITERAL = {"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}
# A secret is never sent back to the page. When a form is refused, the browser keeps the element that holds it.
SECRET = {**LITERAL, "class": "mono", "hx-preserve": "true"}


class CarryingForm(forms.Form):
    revision = forms.Field(required=False, widget=forms.HiddenInput)

    def typed(self, name: str) -> Any:
        value = self[name].value()
        return unix_lines(value) if isinstance(value, str) else value

    def show(self, error: ValidationError) -> None:
        for name, (message, *_) in error.message_dict.items():
            field = name.partition(".")[0]
            self.add_error(field if field in self.fields else None, message)

    def catch_up(self, revision: int) -> None:
        """After a conflict has been shown, saving again replaces what the other tab saved."""
        data: Any = self.data
        self.data = data.copy()
        self.data["revision"] = str(revision)


def text_field(
    label: str, help_text: str = "", widget: type[forms.Widget] = forms.TextInput, **attrs: Any
) -> forms.Field:
    return forms.Field(label=label, help_text=help_text, required=False, widget=widget(attrs))


def switch(label: str, help_text: str) -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


def unix_lines(text: str) -> str:
    """Browsers send every line break as CRLF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


class SecretLines(forms.CharField):
    """One name and value a line. Empty means that what is stored stays."""

    def __init__(self, label: str, separator: str, example: str, help_text: str) -> None:
        widget = forms.Textarea({**SECRET, "rows": 2, "placeholder": example})
        super().__init__(label=label, required=False, widget=widget, help_text=help_text, max_length=20_000)
        self.separator, self.example = separator, example

    def prepare_value(self, value: object) -> str:
        return ""

    def clean(self, value: object) -> dict[str, str] | None:
        pairs = {}
        for number, line in enumerate(super().clean(value).splitlines(), 1):
            name, found, secret = line.partition(self.separator)
            if found:
                pairs[name.strip()] = _unquoted(secret.strip())
            elif line.strip():
                raise forms.ValidationError(f"Line {number} has no “{self.separator}”. Write it as {self.example}")
        return pairs or None


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
