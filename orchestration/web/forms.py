"""What the editing forms share. They only carry text: the actions judge it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from orchestration.actions.errors import Conflict

from .conflicts import Difference, Stored, by_name, fingerprints, reconcile

LITERAL = {"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}
# A secret is never sent back to the page. When a form is refused, the browser keeps what was typed.
SECRET = {**LITERAL, "class": "mono", "data-secret": True}


class CarryingForm(forms.Form):
    def typed(self, name: str) -> Any:
        value = self[name].value()
        return unix_lines(value) if isinstance(value, str) else value

    def show(self, error: ValidationError) -> None:
        for name, (message, *_) in error.message_dict.items():
            field = name.partition(".")[0]
            self.add_error(field if field in self.fields else None, message)


class EditForm(CarryingForm):
    """Refuses a save that would undo one made since the form was opened."""

    exists = True
    """False while the form creates its object."""
    differences: Sequence[Difference] = ()

    def stored_fields(self) -> dict[str, Stored]:
        return {name: _stored(self.fields[name], value) for name, value in self.initial.items() if name in self.fields}

    @property
    def seen(self) -> str:
        return fingerprints(self._compared())

    def _compared(self) -> dict[str, Stored]:
        return self.stored_fields() if self.exists else {}

    def catch_up(self, others: Mapping[str, Stored] = {}) -> None:
        """`others` are inputs of the page that are not fields of this form."""
        posted: Any = self.data
        self.data, self.differences = reconcile({**self._compared(), **others}, posted)

    def attempt[T](self, save: Callable[[], T]) -> T | None:
        """None when nothing was posted or it is refused, and the form then shows why."""
        if not self.is_bound:
            return None
        self.catch_up()
        return self.unless_refused(save)

    def unless_refused[T](self, save: Callable[[], T]) -> T | None:
        try:
            return save() if self.is_valid() and not self.differences else None
        except ValidationError as error:
            self.show(error)
        except Conflict as conflict:
            self.add_error(None, str(conflict))
        return None


def _stored(field: forms.Field, value: Any) -> Stored:
    label = str(field.label)
    if isinstance(field, forms.BooleanField):
        return Stored(label, bool(value))
    text = value if isinstance(value, list) else "" if value is None else str(value)
    return Stored(label, text, by_name(dict(getattr(field.widget, "choices", ()))))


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
