from orchestration.teams.agents import save_agent
from orchestration.teams.teams import save_team
from orchestration.workflows.workflows import save_workflow


def team_of(user, *names, **settings):
    members = [{"agent_id": save_agent(user, {"name": name}).pk} for name in names]
    return save_team(user, {"name": "Board", "members": members} | settings)


def node(key, *after, kind="approval", **fields):
    return {"key": key, "name": key.title(), "kind": kind, "after": list(after)} | fields


def running(team, key, *after, **fields):
    return node(key, *after, kind="team", team_id=team.pk, **fields)


def workflow_of(user, *nodes, **settings):
    return save_workflow(user, {"name": "Flow", "nodes": list(nodes)} | settings)
