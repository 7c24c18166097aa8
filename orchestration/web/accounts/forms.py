from typing import Any

from allauth.account.forms import LoginForm
from django import forms

from orchestration.actions.accounts import time_zones
from orchestration.web.forms import EditForm


def password_field(label: str, autocomplete: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, max_length=1000, widget=widget, help_text=help_text)


class PasswordForm(forms.Form):
    password = password_field("Password", "new-password", "At least 8 characters, and not a common one.")
    again = password_field("Password again", "new-password")

    def clean_again(self) -> str:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ. Type them again.")
        return self.cleaned_data["again"]


class SetupForm(PasswordForm):
    username = forms.CharField(label="Username", widget=forms.TextInput({"autocomplete": "username"}))
    field_order = ["username"]


class ChangePasswordForm(PasswordForm):
    current_password = password_field("Current password", "current-password")
    field_order = ["current_password"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password"].label, self.fields["again"].label = "New password", "New password again"


class SignInForm(LoginForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["login"].label = "Username or email"
        self.fields["login"].widget.attrs = {"autocomplete": "username", "autocapitalize": "none", "autofocus": True}
        self.fields["password"] = password_field("Password", "current-password")


class TimeZoneForm(EditForm):
    time_zone = forms.ChoiceField(
        label="Time zone",
        choices=lambda: [(name, name.replace("_", " ")) for name in sorted(time_zones())],
        error_messages={"invalid_choice": "There is no time zone “%(value)s”. Choose one from the list."},
        help_text="For the dates on pages, the days under Usage, and the date and time that your teams are told.",
    )


class TokenForm(forms.Form):
    name = forms.CharField(label="Name", max_length=100, widget=forms.TextInput({"placeholder": "What will use it?"}))


class InviteForm(forms.Form):
    email = forms.EmailField(label="Email", required=False, widget=forms.EmailInput({"autocomplete": "off"}))
    username = forms.CharField(
        label="Username",
        required=False,
        help_text="Left empty, it is their email address.",
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    is_staff = forms.BooleanField(label="Admin", required=False, help_text="Admins manage models, tools and people.")


class PersonForm(InviteForm, EditForm):
    username = forms.CharField(label="Username")
    monthly_cost_cap = forms.FloatField(
        label="Monthly spending cap",
        required=False,
        help_text="In US dollars; empty means no cap. Under a cap, only models with a price can be used.",
    )
    max_simultaneous_runs = forms.IntegerField(label="Simultaneous runs", help_text="Further runs wait their turn.")

    def changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}
