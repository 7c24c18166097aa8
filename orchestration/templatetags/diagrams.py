"""Diagrams of teams and workflows. A page that shows one links css/diagrams.css."""

from django import template

from orchestration.engine.spec import Team
from orchestration.engine.spec.workflow import Workflow
from orchestration.web.diagrams.drawing import Drawing
from orchestration.web.diagrams.pictures import draw_picture
from orchestration.web.diagrams.teams import draw_team
from orchestration.web.diagrams.workflows import draw_workflow

register = template.Library()


@register.inclusion_tag("diagrams/diagram.html")
def diagram(spec: Team | Workflow) -> dict[str, Drawing]:
    return {"drawing": draw_team(spec) if isinstance(spec, Team) else draw_workflow(spec)}


@register.inclusion_tag("diagrams/picture.html")
def type_picture(team_type: str) -> dict[str, Drawing]:
    return {"drawing": draw_picture(team_type)}
