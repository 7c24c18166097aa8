import pytest


@pytest.fixture
def start_run(provider):
    """Sends a message to a new two-member team on a site, and returns the run's address in the API."""

    def start(site, text="Hello", **team_fields):
        model = site.create("/llm-configurations", name="Mock", base_url=provider.url, api_key="sk-kept", model="m")
        agents = [site.create("/agents", name=name, llm_configuration_id=model["id"]) for name in ("Ana", "Ben")]
        members = [{"agent_id": agent["id"]} for agent in agents]
        team = site.create("/teams", **{"name": "Pair", "team_type": "sequential", "members": members} | team_fields)
        conversation = site.create("/conversations", team_id=team["id"])
        run = site.create(f"/conversations/{conversation['id']}/messages", text=text)
        return f"/runs/{run['id']}"

    return start
