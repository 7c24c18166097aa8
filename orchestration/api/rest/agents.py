from datetime import datetime

from django.db.models import QuerySet
from ninja import Router, Schema, Status

from orchestration import access
from orchestration.editing.inputs import given
from orchestration.models import Agent
from orchestration.teams import agents
from orchestration.teams.inputs import AgentInput

from .common import ApiRequest, echoing, paged

router = Router(tags=["Agents"])


@echoing(AgentInput)
class AgentOut(Schema):
    id: int
    owner_id: int
    revision: int
    created_at: datetime
    updated_at: datetime


@router.get("/agents", response=list[AgentOut])
@paged
def list_agents(request: ApiRequest) -> QuerySet[Agent]:
    return access.agents(request.auth).order_by("pk")


@router.post("/agents", response={201: AgentOut})
def create_agent(request: ApiRequest, body: AgentInput) -> Status[Agent]:
    return Status(201, agents.save_agent(request.auth, given(body)))


@router.get("/agents/{int:agent_id}", response=AgentOut)
def read_agent(request: ApiRequest, agent_id: int) -> Agent:
    return access.one(access.agents(request.auth), agent_id)


@router.patch("/agents/{int:agent_id}", response=AgentOut)
def change_agent(request: ApiRequest, agent_id: int, body: AgentInput) -> Agent:
    return agents.save_agent(request.auth, given(body), read_agent(request, agent_id))


@router.delete("/agents/{int:agent_id}", response={204: None})
def delete_agent(request: ApiRequest, agent_id: int) -> Status[None]:
    """Answers 409 while a team or a workflow uses it."""
    agents.delete_agent(request.auth, read_agent(request, agent_id))
    return Status(204, None)


@router.post("/agents/{int:agent_id}/duplicate", response={201: AgentOut})
def duplicate_agent(request: ApiRequest, agent_id: int) -> Status[Agent]:
    return Status(201, agents.duplicate_agent(request.auth, read_agent(request, agent_id)))
