"""Teamsite's engine as a library, with no Django."""

from collections.abc import Awaitable, Callable

from orchestration.adapters.providers.endpoint import Endpoint
from orchestration.adapters.providers.remote import RemoteModel
from orchestration.engine.events import TurnCompleted
from orchestration.library import Member, MemoryJournal, Team, run_team

from ..workloads import TASK, WORKERS
from .timing import main


def prepare(workload: str, url: str) -> Callable[[], Awaitable[str]]:
    members = [Member(name=name, role=role, system_message=system) for name, role, system in WORKERS]
    team = Team.model_validate({"team_type": workload, "members": members})
    model = RemoteModel(Endpoint(base_url=url, model="gpt-4o-mini", api_key="none"))

    async def run() -> str:
        journal = MemoryJournal()
        await run_team(team, TASK, model, journal=journal)
        return " ".join(event.text for event in journal.events if isinstance(event, TurnCompleted))

    return run


if __name__ == "__main__":
    main(prepare)
