"""A team on a real site, driven through REST."""

from tests.support.provider import says


def upload(api, path, files):
    return api.post(path, files=[("files", item) for item in files.items()])


def stored(site):
    return set((site.data_dir / "files").glob("*"))


class Chat:
    def __init__(self, site, provider, tools=(), *, members=("Ana",), asks_first=None, **team):
        self.site, self.provider = site, provider
        model = site.create("/llm-configurations", name="Test", base_url=provider.url, api_key="k", model="test-model")
        fields = {"llm_configuration_id": model["id"], "tools": list(tools), "asks_first": asks_first or {}}
        self.agents = [site.create("/agents", name=name, **fields)["id"] for name in members]
        roster = [{"agent_id": agent} for agent in self.agents]
        self.team = site.create("/teams", **{"name": "Desk", "team_type": "sequential", "members": roster, **team})[
            "id"
        ]
        self.id = site.create("/conversations", team_id=self.team)["id"]

    def attach(self, files):
        response = upload(self.site.api, f"/conversations/{self.id}/attachments", files)
        assert response.status_code == 201, response.text
        return [item["id"] for item in response.json()["items"]]

    def send(self, text="Go.", files=None):
        attached = {"attachment_ids": self.attach(files)} if files else {}
        return self.settled(self.site.create(f"/conversations/{self.id}/messages", text=text, **attached))

    def settled(self, run):
        self.run = self.site.api.get(f"/runs/{run['id']}", params={"wait": 60}).json()
        return self.run

    def respond(self, action, **details):
        waiting = self.run["waiting_for"]
        assert waiting["kind"] == "tool_approval"
        self.site.create(f"/runs/{self.run['id']}/respond", request_id=waiting["id"], action=action, **details)
        return self.settled(self.run)

    def result_of(self, call, files=None):
        """What the model is told after making this call, approved if need be."""
        self.provider.script(call, says("Done."))
        if self.send(files=files)["status"] == "waiting":
            self.respond("approve")
        assert self.run["status"] == "completed", self.run
        return self.provider.requests[-1].last

    @property
    def events(self):
        return self.site.api.get(f"/runs/{self.run['id']}/events").json()["items"]
