"""Runs whose right course is known. In each, Ana uses a tool that needs approval and replies, and then Ben replies."""

import itertools
import re
import time
from contextlib import suppress
from dataclasses import replace

import httpx2

from tests.support.provider import Gate, calls, finishes, hands_off, ledger, opening, picks, says
from tests.support.services import wait_until

from .checks import Record, problems
from .tool_server import ToolServer
from .viewer import Viewer

TEAM_TYPES = ("sequential", "concurrent", "group_chat", "selector", "handoff", "magentic")
ENVIRONMENT = {"TEAMSITE_ALLOWED_NETWORKS": "127.0.0.1/32"}
"""Lets the tool reach the server that counts its calls."""

PATIENCE_SECONDS = 180


class Workload:
    def __init__(self, site, provider, pace=0):
        """`pace` is the seconds between a reply's words."""
        self.site, self.pace, self.jobs = site, pace, {}
        self._numbers, self._teams = itertools.count(1), {}
        provider.always(self._answer)
        model = {"name": provider.url, "base_url": provider.url, "api_key": "key", "model": "test-model"}
        shared = {"llm_configuration_id": self.post("/llm-configurations", **model)["id"]}
        tools = {"Lee": [], "Ana": ["fetch_page"], "Ben": []}
        members = [{"agent_id": self.post("/agents", name=name, tools=tools[name], **shared)["id"]} for name in tools]
        for team_type in TEAM_TYPES:
            team = {"members": members, "enable_plan_review": True} if team_type == "magentic" else {}
            team = {"name": team_type, "team_type": team_type, "members": members[1:], **team}
            self._teams[team_type] = self.post("/teams", **team)["id"]

    def __enter__(self):
        self._tool = ToolServer(self._use_tool)
        return self

    def __exit__(self, *_):
        for job in self.jobs.values():
            job.close()
        self._tool.close()

    def open(self, team_type="sequential", hold=None, url=None):
        """A conversation with its page open. `hold` is "tool" or a member's name: where the run waits at its gate."""
        conversation = self.post("/conversations", team_id=self._teams[team_type])["id"]
        job = Job(self, f"task-{next(self._numbers)}", team_type, conversation, hold, url)
        self.jobs[job.task] = job
        return job

    def held(self, hold="Ben", team_type="sequential", url=None):
        """A run that is halfway through a member's reply, or through its tool call."""
        job = self.open(team_type, hold, url).send()
        wait_until(lambda: job.nudge() and job.gate.reached.is_set(), f"the run to reach {hold}")
        return job

    def get(self, path, **query):
        return self._insist(lambda: self.site.api.get(path, params=query))

    def post(self, path, /, **body):
        return self._insist(lambda: self.site.api.post(path, json=body))

    def _insist(self, send):
        """As a careful client does, it tries again while the server or its database is away."""

        def answered():
            with suppress(httpx2.TransportError):
                if (response := send()).status_code < 500:
                    return response
            return time.sleep(0.25)

        response = wait_until(answered, "an answer from the server", PATIENCE_SECONDS)
        # 409: an earlier try got through, and only its answer was lost.
        assert response.is_success or response.status_code == 409, response.text
        return response.json()

    def _use_tool(self, task):
        job = self.jobs[task]
        job.record.tool_calls += 1
        if job.hold == "tool":
            job.gate.arrive()
            job.gate.released.wait(PATIENCE_SECONDS)
            # A refusal has no page to read, so the call ends at once however busy the machine is.
            return 410
        time.sleep(self.pace * 10)
        return 200

    def _answer(self, request):
        job = self.jobs[re.search(r"task-\d+", request.text)[0]]
        job.record.requests.append(request.body)
        # The usage carries the request's number, which shows later whether this very reply was recorded.
        return replace(self._reply(job, request), usage=(len(job.record.requests), 1), pace=self.pace)

    def _reply(self, job, request):
        due = next((name for name in ("Ana", "Ben") if f"{name} begins" not in request.text), None)
        match request.schema:
            case "speaker_choice":
                return picks(due) if due else finishes()
            case "progress_ledger":
                return ledger(due or "", done=not due)
            case "opening":
                return opening(due)
        name = next((name for name in ("Ana", "Ben") if f"You are {name}." in request.system), "Lee")
        if name == "Ana" and not request.tool_calls:
            return calls("fetch_page", url=f"{self._tool.url}/{job.task}")
        reply = says(f"{name} begins {job.long_text}and then **ends** with a list:\n\n- one thing\n- another thing")
        if job.long_text:
            reply = replace(reply, pieces=(reply.text.removeprefix(f"{name} begins" if job.hold == name else ""),))
        if name == "Ana" and job.team_type == "handoff":
            reply = replace(reply, tool_calls=hands_off("Ben")(request).tool_calls)
        return reply.held(job.gate, after=f"{name} begins") if job.hold == name else reply


class Job:
    def __init__(self, work, task, team_type, conversation, hold, url):
        self.work, self.task, self.team_type, self.conversation = work, task, team_type, conversation
        self.hold, self.gate, self.long_text = hold, Gate(), ""
        self.record = Record(team_type)
        self.viewer = Viewer(work.site, conversation, url)

    def send(self):
        message = {"text": f"Do {self.task}.", "idempotency_key": self.task}
        self.id = self.work.post(f"/conversations/{self.conversation}/messages", **message)["id"]
        return self

    def state(self, wait=0):
        return self.work.get(f"/runs/{self.id}", wait=wait)

    def nudge(self, wait=0):
        """Approve what the run waits for, but not a tool call that may have run already."""
        run = self.state(wait)
        if request := run["waiting_for"]:
            action = "deny" if request["uncertain"] else "approve"
            self.work.post(f"/runs/{self.id}/respond", request_id=request["id"], action=action)
        return run

    def finish(self):
        """See the run to its end, and return what went wrong with it."""
        self.gate.release()
        record = self.record
        with suppress(AssertionError):
            wait_until(lambda: self.nudge(wait=5)["ended_at"], "the run to end", PATIENCE_SECONDS)
        record.runs = self.work.get("/runs", conversation_id=self.conversation)["items"]
        record.events = self.work.get(f"/runs/{self.id}/events")["items"]
        record.fresh_page = self.viewer.fresh()
        with suppress(AssertionError):
            wait_until(lambda: self.viewer.drawn() == record.fresh_page, "the page to catch up", 30)
        record.open_page = self.viewer.drawn()
        return problems(record)

    def close(self):
        self.gate.release()
        self.viewer.close()
