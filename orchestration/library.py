"""The names for running a team from plain Python. Importing them needs no Django, Celery or database."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from orchestration.engine.input_requests import Answer
from orchestration.engine.patterns.magentic.manager import Manager, Situation
from orchestration.engine.patterns.magentic.standard import StandardManager

from .adapters.providers import transport
from .adapters.providers.context_size import FoundSizes
from .adapters.providers.endpoint import Endpoint
from .adapters.providers.prices import listed_context
from .adapters.providers.remote import RemoteModel
from .engine.errors import ToolError
from .engine.in_memory import MemoryJournal, run_team
from .engine.ledger import ProgressLedger, Statement, TaskLedger, Verdict
from .engine.messages import ToolSpec
from .engine.ports import Model, Tool
from .engine.spec import Member, Team

__all__ = [
    "Answer",
    "Manager",
    "Member",
    "MemoryJournal",
    "ProgressLedger",
    "Situation",
    "StandardManager",
    "Statement",
    "TaskLedger",
    "Team",
    "Tool",
    "ToolError",
    "ToolSpec",
    "Verdict",
    "connect",
    "run_team",
]

_open_models = 0


@asynccontextmanager
async def connect(base_url: str, model: str, api_key: str = "", **options: Any) -> AsyncIterator[Model]:
    """A model behind an OpenAI-compatible API. `options` are the other fields of `Endpoint`."""
    global _open_models
    _open_models += 1
    try:
        options.setdefault("name", model)
        endpoint = Endpoint(base_url=base_url, model=model, api_key=api_key, **options)
        listed = await asyncio.to_thread(listed_context, endpoint.provider, base_url, model)
        yield RemoteModel(endpoint, sizes=FoundSizes(listed))
    finally:
        # All models share one pool of connections.
        _open_models -= 1
        if not _open_models:
            await transport.close_client()
