from typing import Any

from django import forms

from orchestration import access
from orchestration.actions.comparison_inputs import MAX_REPEATS, ComparisonInput, LineupInput
from orchestration.models import Team, User
from orchestration.queries import lineup
from orchestration.web.forms import ActionForm, text_field

MOST_CHOICES = 200
MOST_VERSIONS = 20
GENERALIST, NO_BASELINE = "generalist", "none"


def _boxes(label: str) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(label=label, required=False, widget=forms.CheckboxSelectMultiple)


def _number(label: str, help_text: str, **attrs: Any) -> forms.Field:
    return text_field(label, help_text, forms.NumberInput, **attrs)


class ComparisonForm(ActionForm):
    """Carries what was typed to the action, which does all the checking."""

    text = text_field("Task", "", forms.Textarea, rows=3, dir="auto", placeholder="What should every entry do?")
    types = _boxes("Try this team’s members as")
    baseline = forms.ChoiceField(
        label="Single agent as the baseline", required=False, help_text="Shows whether a team is needed at all."
    )
    team_ids = _boxes("Other teams")
    versions = _boxes("Earlier versions")
    blind = forms.Field(required=False)
    repeats = _number("Repeats", "Runs of each entry.", min=1, max=MAX_REPEATS, placeholder="1")
    runs_at_once = _number("Runs at once", "Empty: one of each entry. Lower it for a local model.", min=1)
    max_model_calls = _number("Max Model Calls", "For all runs together. Empty: as suggested.", min=1)
    max_cost = _number("Max Cost", "In US dollars, for all runs. Calls under way still finish.", min=0, step="any")

    def __init__(self, user: User, team: Team, data: Any = None, text: str = "") -> None:
        current = team.to_spec()
        self.team = team
        self.variants = [lineup.as_type(team, current, variant) for variant in lineup.VARIANTS]
        usable = [variant.key for variant in self.variants if not variant.obstacle]
        super().__init__(data, initial={"text": text, "types": usable, "baseline": GENERALIST}, label_suffix="")
        others = access.teams(user).exclude(pk=team.pk).order_by("-updated_at").values_list("pk", "name")
        self.other_teams = sorted(others[:MOST_CHOICES], key=lambda choice: choice[1].casefold())
        versions = access.team_versions(user).filter(team=team).values_list("number", "summary")
        self._offer("types", [(variant.key, variant.label) for variant in self.variants])
        self._offer("team_ids", self.other_teams)
        self._offer("versions", [(n, f"Version {n}: {summary}") for n, summary in versions[1 : MOST_VERSIONS + 1]])
        soloists = [(member.id, f"{member.name} alone") for member in current.members]
        self._offer("baseline", [(GENERALIST, "A generalist with the team’s tools"), *soloists, (NO_BASELINE, "None")])

    def _offer(self, name: str, choices: list[Any]) -> None:
        field: Any = self.fields[name]
        field.choices = choices

    def lineup_data(self) -> dict[str, Any]:
        return self._data(LineupInput)

    def comparison_data(self) -> dict[str, Any]:
        return {"text": "", **self._data(ComparisonInput)}

    def _data(self, schema: type[LineupInput]) -> dict[str, Any]:
        typed = {name: self.typed(name) for name in self.fields if name in schema.model_fields}
        baseline = typed["baseline"] or NO_BASELINE
        data = {name: value for name, value in typed.items() if value not in (None, "")}
        data |= {"team_id": self.team.pk, "baseline": baseline != NO_BASELINE}
        return data if baseline in (GENERALIST, NO_BASELINE) else data | {"baseline_agent_id": baseline}
