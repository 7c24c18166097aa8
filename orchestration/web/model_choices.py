"""The LLM configurations that a form offers."""

from collections.abc import Mapping

from orchestration import access
from orchestration.models import LLMConfiguration, User
from orchestration.teams.agents import usual_configuration


def model_label(configuration: LLMConfiguration) -> str:
    return f"{configuration} (simulated)" if configuration.simulated else str(configuration)


def model_choices(user: User) -> dict[str, str]:
    return {str(each.pk): model_label(each) for each in access.configurations(user).order_by("name", "pk")}


def preselected_model(user: User, choices: Mapping[str, str]) -> str:
    """Rehearsal is shown chosen, with its label, only where there is nothing else."""
    usual = usual_configuration(user)
    return str(usual.pk) if usual else next(iter(choices), "")
