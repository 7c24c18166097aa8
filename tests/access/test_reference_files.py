"""A run reads a reference file only while its owner may open it."""

import random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.app import Api
from tests.support.provider import calls, fails

pytestmark = pytest.mark.usefixtures("worker")

SEARCH = calls("search_attachments", query="salary")


def add_file(api, holder, name, text):
    response = api.client.post(f"/api/v1{holder}/files", {"files": SimpleUploadedFile(name, text.encode())})
    assert response.status_code == 201, response.content
    return response.json()["items"][0]["id"]


def unshare_team(api, team):
    assert api.patch(f"/teams/{team['id']}", shared=False).status_code == 200


def remove_agent(api, team):
    assert api.patch(f"/teams/{team['id']}", members=[{"agent_id": team["members"][1]["agent_id"]}]).status_code == 200


def retry(guest, run):
    return guest.settled(guest.create(f"/runs/{run['id']}/retry"))


def resend(guest, run):
    return guest.settled(guest.create(f"/runs/{run['id']}/fork", after_seq=1, text="And salaries?"))


@pytest.mark.parametrize(
    ("holder", "withdraw", "go_on"),
    [
        ("team", unshare_team, retry),
        ("agent", unshare_team, retry),
        ("agent", remove_agent, retry),
        ("agent", remove_agent, resend),
        ("agent", None, retry),
    ],
)
def test_a_run_that_goes_on_after_the_sharing_ended_reads_nothing(api, user, provider, holder, withdraw, go_on):
    team = api.make_team(provider, "sequential", {"name": "Ana", "tools": ["search_attachments"]}, "Ben", shared=True)
    path = f"/teams/{team['id']}" if holder == "team" else f"/agents/{team['members'][0]['agent_id']}"
    add_file(api, path, "hours.md", "We open at nine.")
    guest = Api(user)
    provider.script(fails(401))
    run = guest.ask(team)

    if withdraw:
        withdraw(api, team)
    file = add_file(api, path, "pay.md", "The salary is 91,000.")
    provider.script(SEARCH)
    assert go_on(guest, run)["status"] == "completed"
    sent = str([request.body for request in provider.requests])
    may_open = guest.get(f"/files/{file}").status_code == 200
    assert ("91,000" in sent, "pay.md" in sent, may_open) == (withdraw is None,) * 3


def test_a_shared_workflow_shares_its_private_teams_files_only_while_it_is_shared(api, user, provider):
    team = api.make_team(provider, "sequential", "Ana")
    add_file(api, f"/teams/{team['id']}", "pay.md", "The salary is 91,000.")
    nodes = [
        {"key": "gate", "kind": "approval"},
        {"key": "desk", "kind": "team", "team_id": team["id"], "after": [{"node": "gate"}]},
    ]
    workflow = api.create("/workflows", name="Flow", shared=True, nodes=nodes)
    guest = Api(user)
    first, second = (
        guest.ask({"conversation_id": guest.create("/conversations", workflow_id=workflow["id"])["id"]})
        for _ in range(2)
    )

    provider.script(SEARCH, "Done.", SEARCH)
    guest.respond(first, "approve")
    assert "91,000" in provider.requests[-1].last
    assert api.patch(f"/workflows/{workflow['id']}", shared=False).status_code == 200
    guest.respond(second, "approve")
    assert "91,000" not in provider.requests[-1].text


class Sharing:
    """An owner who changes what is shared, and a guest who keeps old runs going."""

    def __init__(self, owner, guest, provider, rng):
        self.owner, self.guest, self.provider, self.rng = owner, guest, provider, rng
        members = [{"name": name, "tools": ["search_attachments"]} for name in ("Ana", "Ben")]
        team = owner.make_team(provider, "sequential", *members, shared=True, pause_between_turns=True)
        self.team, self.members = f"/teams/{team['id']}", [{"agent_id": each["agent_id"]} for each in team["members"]]
        flow = owner.create(
            "/workflows", name="Flow", shared=True, nodes=[{"key": "a", "kind": "team", "team_id": team["id"]}]
        )
        self.holders = [self.team, *(f"/agents/{each['agent_id']}" for each in self.members)]
        self.shareable = [*self.holders, f"/workflows/{flow['id']}"]
        self.subjects = [{"team_id": team["id"]}, {"workflow_id": flow["id"]}]
        self.files, self.runs, self.read, self.withheld = {}, [], set(), 0
        for holder in self.holders:
            self.upload(holder)
        provider.always(self._reply)
        for _ in range(4):
            self.send()

    def _reply(self, request):
        if request.body["messages"][-1]["role"] == "tool":
            return fails(401) if self.rng.random() < 0.4 else "Done."
        return calls("search_attachments", query=f"salary {self.rng.choice([*self.files][-3:])}")

    def upload(self, holder=None):
        secret = f"secret{len(self.files):03}"
        self.files[secret] = add_file(
            self.owner, holder or self.rng.choice(self.holders), f"{len(self.files)}.md", f"The salary is {secret}x."
        )

    def share(self):
        self.owner.patch(self.rng.choice(self.shareable), shared=True)

    def unshare(self):
        for path in self.rng.sample(self.shareable, 3):
            self.owner.patch(path, shared=False)

    def change_members(self):
        self.owner.patch(self.team, members=self.rng.sample(self.members, self.rng.randint(1, 2)))

    def send(self):
        chat = self.guest.post("/conversations", **self.rng.choice(self.subjects))
        if chat.status_code == 201:
            self._follow(self.guest.post(f"/conversations/{chat.json()['id']}/messages", text="Salaries?"))

    def go_on(self):
        run = self.guest.settled(self.rng.choice(self.runs))
        path = f"/runs/{run['id']}"
        if run["waiting_for"]:
            self._follow(self.guest.post(f"{path}/respond", request_id=run["waiting_for"]["id"], action="continue"))
        elif run["status"] == "failed":
            self._follow(self.guest.post(f"{path}/retry"))
        else:
            self._follow(self.guest.post(f"{path}/fork", after_seq=self.rng.choice(self.guest.events(run))["seq"]))

    def _follow(self, response):
        assert response.status_code in (200, 201, 409), response.content
        if response.status_code == 409:
            return
        before = len(self.provider.requests)
        self.runs.append(self.guest.settled(response.json()))
        sent = str([request.body for request in self.provider.requests[before:]])
        for secret, file in self.files.items():
            may_open = self.guest.get(f"/files/{file}").status_code == 200
            self.withheld += not may_open
            if f"{secret}x" in sent and secret not in self.read:
                assert may_open, secret
                self.read.add(secret)


@pytest.mark.parametrize("seed", range(3))
def test_no_sequence_lets_a_run_read_what_its_owner_cannot_open(api, user, provider, seed):
    world = Sharing(api, Api(user), provider, rng := random.Random(seed))
    moves = [world.upload, world.share, world.unshare, world.change_members, world.send, world.go_on]
    for move in rng.choices(moves, [3, 1, 2, 1, 1, 5], k=40):
        move()
    assert world.read
    assert world.withheld
