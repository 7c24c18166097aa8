"""A workflow's nodes, each starting as soon as those it needs have ended."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from .branching import choose_option
from .budget import Budget
from .errors import WrapUp
from .events import InputRequested, NodeCompleted, NodeStarted
from .magentic.manager import Manager
from .result import Shortfall, StopReason, with_stop_reason
from .run import Ending, Run
from .scope import Scope, scoped, together
from .teamwork import work
from .transcript import Entry, file_block, stored_entries
from .workflow_inputs import Results
from .workflow_spec import INPUT, PLACEHOLDER, ApprovalNode, BranchNode, Node, TeamNode, Workflow, revision_key

# Recorded, since a node that has ended is not played again.
_TOOL_RESULTS = "tool-results"
_REVISE = "Change the last result as that asks, and give the whole new version alone."


@dataclass
class WorkflowRun:
    scope: Scope
    workflow: Workflow
    budget: Budget
    history: Sequence[Entry]
    task: Entry
    manager: Manager
    _runs: dict[str, Run] = field(default_factory=dict)
    _tasks: dict[str, asyncio.Task[None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._results = Results(self.workflow, self.task.with_files)
        self._ended = self._results.ended

    async def work(self) -> Ending:
        await self.budget.require_prices(self.workflow.members)
        self._tasks = {node.key: asyncio.create_task(self._visit(node)) for node in self.workflow.nodes}
        try:
            await together(*self._tasks.values())
        except WrapUp:
            return Ending(self.result_so_far(), "budget")
        reasons = (self._ended[node.key].stop_reason for node in self.workflow.nodes)
        stop_reason: StopReason = next((reason for reason in reasons if reason != "finished"), "finished")
        return Ending(self.result_so_far(), stop_reason, tuple(self._dead_ends()))

    def findings(self) -> list[Entry]:
        """For later runs: what the nodes' tools returned, and the results that other nodes went on to use."""
        teams = [node for node in self.workflow.nodes if isinstance(node, TeamNode)]
        steps, result = self.scope.steps, self.result_so_far()
        entries = []
        for node in teams:
            if node.key in self._runs:
                entries += _tool_results(self._runs[node.key])
            else:
                entries += map(Entry.model_validate, steps.get(scoped(node.key, _TOOL_RESULTS), ()))
            if node.key in self._ended and (text := self._results.as_approved(node.key)) not in result:
                entries.append(_reply_of(node, text))
        return entries

    def _dead_ends(self) -> Iterator[Shortfall]:
        """A Branch that leads nowhere would pass its input off as the result."""
        for node in self.workflow.nodes:
            ended = self._ended[node.key]
            if not isinstance(node, BranchNode) or ended.state != "done":
                continue
            followers = (each for each in self.workflow.nodes if node.key in each.needs)
            if any(self._ended[each.key].state != "skipped" for each in followers):
                continue
            if ended.choice is None:
                text = f"“{node.name}” matched none of its options, so nothing after it ran. Add an Otherwise option."
                yield Shortfall(kind="no_match", text=text)
            elif ended.text.strip() == self.task.with_files.strip():
                text = (
                    f"“{node.name}” chose “{ended.choice}”, which leads to no node, so no team worked on the message."
                )
                yield Shortfall(kind="no_match", text=text)

    def result_so_far(self) -> str:
        """The results that no other node went on to use."""
        ran = [node for node in self.workflow.nodes if node.key in self._ended and self._ended[node.key].text]
        used = {key for node in ran for key in node.needs}
        last = [node for node in ran if node.key not in used]
        if len(last) == 1:
            return self._ended[last[0].key].text
        return "\n\n".join(f"## {node.name}\n\n{self._ended[node.key].text}" for node in last)

    async def _visit(self, node: Node) -> None:
        for need in node.needs:
            # Shielded: awaiting a task passes a cancellation on to it, and it gets its own already.
            await asyncio.shield(self._tasks[need])
        scope = Scope(self.scope.stretch, node.key)
        key = scope.key("result")
        if key not in scope.steps:
            result = self._passed_over(node) or await self._perform(scope, node)
            scope.record(key, result, NodeCompleted(key=f"node/{node.key}", **result))
        self._results.add(node, NodeCompleted(**scope.steps[key]))

    def _passed_over(self, node: Node) -> dict[str, Any] | None:
        if self._results.is_blocked(node):
            return {"state": "blocked"}
        return None if self._results.is_reached(node) else {"state": "skipped"}

    async def _perform(self, scope: Scope, node: Node) -> dict[str, Any]:
        text = self._results.input_of(node)
        self._begin(scope, node, text)
        match node:
            case TeamNode():
                return await self._teamwork(scope, node, self._task(node, text), self.history)
            case BranchNode():
                choice, reason = await choose_option(scope, self.budget, node, text)
                return {"state": "done", "text": text, "choice": choice, "reason": reason}
            case ApprovalNode():
                return await self._approval(scope, node, text)

    def _begin(self, scope: Scope, node: Node, text: str) -> None:
        if (started := scope.key("begun")) not in scope.steps and isinstance(node, TeamNode):
            self.budget.check()
        scope.record(started, None, NodeStarted(key=f"node/{scope.node}", input=text))

    def _task(self, node: TeamNode, text: str) -> Entry:
        """Every team gets the attached files, and gets them as files, so that they can give way in a small context."""
        for file in self.task.files:
            text = text.replace(file_block(file), "").strip()
        text = text if text.strip() or self.task.files else "(The input is empty.)"
        quoted = ", ".join(key for key in PLACEHOLDER.findall(node.input) if key != INPUT)
        return Entry(kind="user", text=text, files=self.task.files, images=self.task.images, source=quoted)

    async def _teamwork(self, scope: Scope, node: TeamNode, task: Entry, history: Sequence[Entry]) -> dict[str, Any]:
        run = Run(scope, node.team, (self.budget, Budget(scope, node.team)), history, [task])
        self._runs[scope.node or ""] = run
        ending = await work(run, self.manager)
        for number, shortfall in enumerate(with_stop_reason(ending.shortfalls, ending.stop_reason), 1):
            scope.fall_short(scope.key(f"result/{number}"), shortfall.kind, f"In “{node.name}”: {shortfall.text}")
        if results := _tool_results(run):
            scope.record(scope.key(_TOOL_RESULTS), stored_entries(results))
        return {
            "state": "done",
            "text": ending.output,
            "stop_reason": ending.stop_reason,
            "fell_short": scope.fell_short,
        }

    async def _approval(self, scope: Scope, node: ApprovalNode, text: str) -> dict[str, Any]:
        prompt = node.question or f"“{node.name}” needs your approval."
        revised: dict[str, str] = {}
        exchanges = {author.key: self._first_exchange(author, node) for author in self._results.authors(node)}
        for number in count(1):
            key = scope.key("approval" if number == 1 else f"approval-{number}")
            answer = scope.ask(InputRequested(key=key, kind="approval", prompt=prompt, text=text))
            if answer.action != "revise":
                break
            if not exchanges:
                scope.tell(f"{key}/unrevised", "No team wrote this text, so none can change it. Use Edit on the card.")
            revisions = (
                self._revise(Scope(scope.stretch, revision_key(node, number, author)), author, exchanges, answer.text)
                for author in self._results.authors(node)
            )
            await together(*revisions)
            revised = {key: entries[-1].text for key, entries in exchanges.items()}
            text = self._results.input_of(node, revised)
        if answer.action == "deny":
            rejection = f"“{node.name}” was rejected. {answer.text}".strip()
            return {"state": "rejected", "text": rejection, "reason": answer.text, "stop_reason": "user"}
        approved = answer.text if answer.text.strip() else text
        return {"state": "done", "text": approved, "changed": self._results.changed_by(node, revised, approved)}

    def _first_exchange(self, author: TeamNode, approval: ApprovalNode) -> list[Entry]:
        task = self._task(author, self._results.input_of(author))
        return [task, _reply_of(author, self._results.as_approved(author.key, approval, always=True))]

    async def _revise(self, scope: Scope, author: TeamNode, exchanges: dict[str, list[Entry]], changes: str) -> None:
        """To the team it is a follow-up message."""
        key, exchange = scope.key("result"), exchanges[author.key]
        task = Entry(kind="user", text=f"{changes}\n\n{_REVISE}")
        if key not in scope.steps:
            self._begin(scope, author, changes)
            result = await self._teamwork(scope, author, task, [*self.history, *exchange])
            scope.record(key, result, NodeCompleted(key=f"node/{scope.node}", **result))
        exchange += [task, _reply_of(author, scope.steps[key]["text"])]


def _reply_of(node: TeamNode, text: str) -> Entry:
    return Entry(kind="turn", text=text, speaker=node.name)


def _tool_results(run: Run) -> list[Entry]:
    return [entry for entry in run.transcript if entry.kind == "tool"]
