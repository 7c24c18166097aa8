"""Agent Framework's Magentic on one task of the `answers` suite. This runs in the peer's environment.

It reads the job as JSON on standard input, and prints the attempt as its last line.
"""

import asyncio
import json
import sys
import time
import urllib.request
from typing import Annotated, Any

from agent_framework import Agent, tool
from agent_framework.openai import OpenAIChatCompletionClient
from agent_framework.orchestrations import MagenticBuilder

Json = dict[str, Any]
_GAVE_UP = "Workflow terminated due to reaching maximum"


def _calculator(job: Json) -> Any:
    @tool(name="calculator", description=job["calculator"]["description"], approval_mode="never_require")
    def calculator(expression: Annotated[str, "For example: 1200 * (1 + 0.035) ^ 10"]) -> str:
        with urllib.request.urlopen(job["calculator"]["url"], expression.encode(), timeout=30) as response:
            return response.read().decode()

    return calculator


def _workflow(job: Json) -> Any:
    client = OpenAIChatCompletionClient(model=job["model"], api_key="none", base_url=job["url"])
    lead, *workers = (
        Agent(
            client,
            name=member["name"],
            description=member["role"],
            instructions=member["system"],
            tools=[_calculator(job)] if member["tools"] else None,
        )
        for member in (job["team"]["lead"], *job["team"]["workers"])
    )
    return MagenticBuilder(participants=workers, manager_agent=lead, max_round_count=job["max_rounds"]).build()


async def _converse(job: Json) -> str:
    """A workflow takes one message and runs once, so a follow-up is given the earlier exchange as text."""
    earlier, answer = "", ""
    for message in job["messages"]:
        task = f"The conversation so far:\n\n{earlier}The user now asks: {message}" if earlier else message
        events = _workflow(job).run(task, stream=True)
        answer = "".join([event.data.text async for event in events if event.type == "output"])
        earlier += f"User: {message}\n\nAssistant: {answer}\n\n"
    return answer


async def _attempt(job: Json) -> Json:
    began, output = time.monotonic(), ""
    try:
        output = await asyncio.wait_for(_converse(job), job["time_limit"])
        ending = "limit" if output.startswith(_GAVE_UP) else "finished"
    except TimeoutError:
        ending = "time_limit"
    except Exception as error:
        ending = f"error: {error!r}"
    return {"output": output, "ok": ending == "finished", "ending": ending, "seconds": time.monotonic() - began}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(_attempt(json.load(sys.stdin)))))
