"""Microsoft Agent Framework. This runs in the peer's environment."""

from collections.abc import Awaitable, Callable
from functools import cache

from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient
from agent_framework.orchestrations import MagenticBuilder, SequentialBuilder

from ..workloads import LEAD, TASK, WORKERS
from .timing import main


@cache
def _client(url: str) -> OpenAIChatCompletionClient:
    return OpenAIChatCompletionClient(model="gpt-4o-mini", api_key="none", base_url=url)


def prepare(workload: str, url: str) -> Callable[[], Awaitable[str]]:
    workers = [Agent(_client(url), name=name, description=role, instructions=system) for name, role, system in WORKERS]
    if workload == "magentic":
        lead = Agent(_client(url), name="lead", instructions=LEAD)
        workflow = MagenticBuilder(participants=workers, manager_agent=lead, intermediate_output_from=workers).build()
    else:
        workflow = SequentialBuilder(participants=workers, output_from="all").build()

    async def run() -> str:
        events = workflow.run(TASK, stream=True)
        pieces = [event.data.text async for event in events if event.type in ("output", "intermediate")]
        # A reply's last word would otherwise run into the next one's first.
        return "".join(pieces).replace("Reply", " Reply")

    return run


if __name__ == "__main__":
    main(prepare)
