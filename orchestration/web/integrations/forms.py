from django import forms
from django.http import QueryDict

from orchestration.actions.notifications import USUAL_STATUSES
from orchestration.models import Subscription
from orchestration.web.forms import EditForm


class SubscriptionForm(forms.Form):
    """The action checks the values."""

    kind = forms.CharField(widget=forms.HiddenInput)
    url = forms.CharField(
        label="Address",
        required=False,
        help_text="It gets a signed POST with the run as JSON.",
        widget=forms.URLInput({"placeholder": "https://example.com/hooks/teamsite"}),
    )
    statuses = forms.MultipleChoiceField(
        label="When a run",
        required=False,
        choices=Subscription.STATUSES,
        initial=USUAL_STATUSES,
        widget=forms.CheckboxSelectMultiple,
    )


class StatusesForm(EditForm):
    statuses = SubscriptionForm.base_fields["statuses"]

    def __init__(self, subscription: Subscription, posted: QueryDict | None = None) -> None:
        super().__init__(posted, initial={"statuses": subscription.statuses}, auto_id=False)
