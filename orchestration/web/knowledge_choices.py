"""The knowledge bases that a form offers, for knowledge/picker.html."""

from typing import Any

from orchestration import access
from orchestration.models import User
from orchestration.teams.knowledge import CLOSED

from .forms import ActionForm

FIELD = "knowledge_base_ids"


def offer_bases(form: ActionForm, user: User) -> None:
    """One that was picked and can no longer be searched stays, so that it goes only when it is unticked."""
    picked = form.initial.get(FIELD, [])
    bases = access.knowledge_bases(user).select_related("owner").order_by("name", "pk")
    choices: dict[int, Any] = {base.pk: base for base in bases}
    choices |= {pk: CLOSED for pk in picked if pk not in choices}
    form.choose_from(FIELD, choices.items())
    form.initial = {**form.initial, FIELD: [str(pk) for pk in choices if pk in picked]}
