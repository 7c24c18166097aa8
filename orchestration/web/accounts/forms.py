from django import forms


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
