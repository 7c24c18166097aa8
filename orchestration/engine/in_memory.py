"""Running a team from plain Python, with everything in memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from .entries import Entry
from .errors import RunError
from .events import Event, InputAnswered, InputRequested
from .execution import Execution, Outcome
from .input_requests import Answer, AttachmentRef, UserMessage
from .keys import Key, Step
from .patterns.magentic.manager import Manager
from .ports import Attached, CallRecord, DraftField, Model, Tool
from .sources import Source
from .spec import Member, Team
from .spec.workflow import Workflow
from .usage import Reservation


@dataclass
class MemoryJournal:
    """Pass the same one again to go on with a run that waited or failed."""

    on_event: Callable[[Event], None] = lambda event: None
    steps: dict[str, Step] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    calls: list[CallRecord] = field(default_factory=list)
    sent: list[UserMessage] = field(default_factory=list)
    """Append to steer the run."""

    @property
    def earlier_calls(self) -> Sequence[tuple[str, float]]:
        return [(call.key, call.cost) for call in self.calls if not call.turned_away]

    @property
    def open_requests(self) -> list[InputRequested]:
        requests = (event for event in self.events if isinstance(event, InputRequested))
        return [request for request in requests if Key(request.key).answer not in self.steps]

    def answer(self, request: InputRequested, answer: Answer) -> None:
        answered = InputAnswered(key=request.key, node=request.node, kind=request.kind, answer=answer)
        self.record(Key(request.key).answer, Step("answer", answer.model_dump()), [answered])

    def record(self, key: str, step: Step, events: Sequence[Event] = ()) -> None:
        self.steps[key] = step
        self.note(*events)

    def note(self, *events: Event) -> None:
        for event in events:
            self.events.append(event)
            self.on_event(event)

    async def begin_call(self, if_cut_off: CallRecord, reservation: Reservation) -> bool:
        return True

    def log_call(self, call: CallRecord) -> None:
        self.calls.append(call)

    async def flush(self) -> None:
        pass

    async def messages(self) -> Sequence[UserMessage]:
        return self.sent

    def draft(self, key: str, field: DraftField, offset: int, text: str) -> None:
        pass


@dataclass(frozen=True)
class GivenResources:
    models: Model | Mapping[str, Model]
    """One for everybody, or one for each `Member.model`."""
    toolbox: Sequence[Tool] = ()

    async def model(self, member: Member) -> Model:
        return self.models[member.model] if isinstance(self.models, Mapping) else self.models

    async def tools(self, member: Member) -> Mapping[str, Tool]:
        return {tool.spec.name: tool for tool in self.toolbox if tool.spec.name in member.tools}

    async def asks_first(self, member: Member, name: str, tool: Tool) -> bool:
        return member.asks_first.get(name, tool.has_effects)

    def file_tools(self, member: Member) -> Mapping[str, Tool]:
        return {}

    async def read(self, attachment: AttachmentRef) -> Attached:
        raise RunError("These resources cannot read attachments. Put the text in the task instead.")

    async def earlier_sources(self) -> Sequence[Source]:
        return ()


async def run_team(
    team: Team | Workflow,
    task: str,
    model: Model | Mapping[str, Model],
    *,
    tools: Sequence[Tool] = (),
    history: Sequence[Entry] = (),
    manager: Manager | None = None,
    journal: MemoryJournal | None = None,
) -> Outcome:
    resources = GivenResources(model, tools)
    journal = journal or MemoryJournal()
    return await Execution(team, UserMessage(text=task), journal, resources, history=history, manager=manager).outcome()
