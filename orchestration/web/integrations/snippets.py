"""Ways to call a team, ready to paste. It is named by its id, and its sample task is quoted for each language."""

import json
import shlex
from dataclasses import dataclass

from orchestration.conversations.callers import Subject, public_id, tool_name
from orchestration.models import Team, User

_USUAL_TASK = "Say in one sentence what you can do for me."
_LONGEST_TASK = 300


@dataclass(frozen=True)
class Snippets:
    subject: Subject
    user: User
    address: str

    @property
    def model(self) -> str:
        return public_id(self.subject)

    @property
    def tool(self) -> str:
        return tool_name(self.subject)

    @property
    def task(self) -> str:
        samples = self.subject.sample_tasks if isinstance(self.subject, Team) else []
        one_liners = (" ".join(sample.split()) for sample in samples)
        usable = (task for task in one_liners if len(task) <= _LONGEST_TASK and task.isprintable() and task[:1] != "-")
        return next(usable, _USUAL_TASK)

    @property
    def curl(self) -> str:
        body = {"model": self.model, "messages": [{"role": "user", "content": self.task}]}
        lines = [
            f"curl {shlex.quote(self.address + '/v1/chat/completions')}",
            '-H "Authorization: Bearer $TEAMSITE_TOKEN"',
            '-H "Content-Type: application/json"',
            f"-d {shlex.quote(json.dumps(body, ensure_ascii=False))}",
        ]
        return " \\\n  ".join(lines)

    @property
    def python(self) -> str:
        return f"""\
import os
from openai import OpenAI

client = OpenAI(base_url="{self.address}/v1", api_key=os.environ["TEAMSITE_TOKEN"])
reply = client.chat.completions.create(
    model="{self.model}",
    messages=[{{"role": "user", "content": {json.dumps(self.task, ensure_ascii=False)}}}],
)
print(reply.choices[0].message.content)"""

    @property
    def mcp(self) -> str:
        server = {"type": "http", "url": f"{self.address}/mcp", "headers": {"Authorization": "Bearer YOUR_TOKEN"}}
        return json.dumps({"mcpServers": {"teamsite": server}}, indent=2)

    @property
    def command(self) -> str:
        return shlex.join(["teamsite", "run", self.model, self.task, f"--user={self.user.get_username()}"])
