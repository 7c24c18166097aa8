"""Teams on a real site, and the real clients that call them."""

import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
from openai import OpenAI

DOCS = Path(__file__).parents[2] / "docs"
GATED = {"name": "Ana", "tools": ["calculator"], "asks_first": {"calculator": True}}


def make_team(site, provider, *members, team_type="sequential", **settings):
    """A member is a name, or an agent's fields."""
    model = {"name": f"Model {os.urandom(4).hex()}", "base_url": provider.url, "api_key": "key", "model": "mock"}
    common = {"llm_configuration_id": site.create("/llm-configurations", **model)["id"]}
    agents = [{"name": member} if isinstance(member, str) else member for member in members or ["Ana"]]
    roster = [{"agent_id": site.create("/agents", **common | agent)["id"]} for agent in agents]
    return site.create("/teams", **{"name": "Crew", "team_type": team_type, "members": roster} | settings)


def make_workflow(site, team, **settings):
    nodes = [{"key": "work", "kind": "team", "name": "Work", "team_id": team["id"]}]
    return site.create("/workflows", name="Flow", nodes=nodes, **settings)


def runs_of(site):
    return site.api.get("/runs").json()["items"]


def settled(site, run_id):
    return site.api.get(f"/runs/{run_id}", params={"wait": 60}).json()


def ask(site, team, text="Go"):
    conversation = site.create("/conversations", team_id=team["id"])
    return settled(site, site.create(f"/conversations/{conversation['id']}/messages", text=text)["id"])


def openai_client(site, token=None, **options):
    return OpenAI(base_url=f"{site.url}/v1", api_key=token or site.token, http_client=site.client(), **options)


@asynccontextmanager
async def mcp_client(site, token=None, **options):
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    headers = {"Authorization": f"Bearer {token or site.token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{site.url}/mcp", http_client=http), **options) as client,
    ):
        yield client


def snippets_in(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def run_snippet(site, language, code):
    """As someone who has pasted it into a shell or a file, with Teamsite installed. Returns what it printed."""
    path = os.pathsep.join([str(Path(sys.executable).parent), site.env["PATH"]])
    env = site.env | {"TEAMSITE_TOKEN": site.token, "PATH": path, "no_proxy": "127.0.0.1"}
    program = {"sh": "sh", "python": sys.executable}[language]
    done = subprocess.run([program, "-c", code], env=env, cwd=site.folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout
