"""A workflow's nodes, each starting as soon as those it needs have ended."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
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
from .workflow_spec import INPUT, PLACEHOLDER, ApprovalNode, BranchNode, Node, TeamNode, Workflow

# Recorded, since a node that has ended is not played again.
_TOOL_RESULTS = "tool-results"


@dataclass
class WorkflowRun:
    scope: Scope
    workflow: Workflow
    budget: Budget
    history: Sequence[Entry]
    task: Entry
    manager: Manager
    _ended: dict[str, NodeCompleted] = field(default_factory=dict)
    _upstream: dict[str, set[str]] = field(default_factory=dict)
    _runs: dict[str, Run] = field(default_factory=dict)
    _tasks: dict[str, asyncio.Task[None]] = field(default_factory=dict)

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
            if node.key in self._ended and self._ended[node.key].text not in result:
                entries.append(Entry(kind="turn", text=self._ended[node.key].text, speaker=node.name))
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
            elif ended.text == self.task.with_files:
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
        self._upstream[node.key] = set(node.needs).union(*(self._upstream[need] for need in node.needs))
        scope = Scope(self.scope.stretch, node.key)
        key = scope.key("result")
        if key not in scope.steps:
            result = self._passed_over(node) or await self._perform(scope, node)
            scope.record(key, result, NodeCompleted(key=f"node/{node.key}", **result))
        self._ended[node.key] = NodeCompleted(**scope.steps[key])

    def _passed_over(self, node: Node) -> dict[str, Any] | None:
        if any(self._ended[key].state in ("rejected", "blocked") for key in node.needs):
            return {"state": "blocked"}
        if options := [link for link in node.after if link.option is not None]:
            # An optional step rejoins here: a node that ran on another option of the same Branch leads on too.
            branches = {link.node for link in options}
            rejoined = (
                link.node for link in node.after if link.option is None and self._upstream[link.node] & branches
            )
            taken = any(self._ended[link.node].choice == link.option for link in options) or any(
                self._ended[key].state == "done" for key in rejoined
            )
        else:
            before = [link.node for link in node.after] or node.needs
            taken = not before or any(self._ended[key].state == "done" for key in before)
        return None if taken else {"state": "skipped"}

    async def _perform(self, scope: Scope, node: Node) -> dict[str, Any]:
        # One pass, so that a placeholder inside a result stays text.
        text = PLACEHOLDER.sub(lambda match: self._value(match[1]), node.input)
        if (started := scope.key("begun")) not in scope.steps and isinstance(node, TeamNode):
            self.budget.check()
        scope.record(started, None, NodeStarted(key=f"node/{node.key}", input=text))
        match node:
            case TeamNode():
                return await self._teamwork(scope, node, text)
            case BranchNode():
                choice, reason = await choose_option(scope, self.budget, node, text)
                return {"state": "done", "text": text, "choice": choice, "reason": reason}
            case ApprovalNode():
                return _approval(scope, node, text)

    async def _teamwork(self, scope: Scope, node: TeamNode, text: str) -> dict[str, Any]:
        images = self.task.images if INPUT in PLACEHOLDER.findall(node.input) else ()
        # Files that reach the node unchanged are files to it too, so that they can give way in a small context.
        files = tuple(file for file in self.task.files if file_block(file) in text)
        for file in files:
            text = text.replace(file_block(file), "").strip()
        text = text if text.strip() or files else "(The input is empty.)"
        quoted = ", ".join(key for key in PLACEHOLDER.findall(node.input) if key != INPUT)
        task = Entry(kind="user", text=text, files=files, images=images, source=quoted)
        run = Run(scope, node.team, (self.budget, Budget(scope, node.team)), self.history, [task])
        self._runs[node.key] = run
        ending = await work(run, self.manager)
        for number, shortfall in enumerate(with_stop_reason(ending.shortfalls, ending.stop_reason), 1):
            scope.fall_short(scope.key(f"result/{number}"), shortfall.kind, f"In “{node.name}”: {shortfall.text}")
        if results := _tool_results(run):
            scope.record(scope.key(_TOOL_RESULTS), stored_entries(results))
        return {"state": "done", "text": ending.output, "stop_reason": ending.stop_reason}

    def _value(self, key: str) -> str:
        return self.task.with_files if key == INPUT else self._ended[key].text


def _tool_results(run: Run) -> list[Entry]:
    return [entry for entry in run.transcript if entry.kind == "tool"]


def _approval(scope: Scope, node: ApprovalNode, text: str) -> dict[str, Any]:
    prompt = node.question or f"“{node.name}” needs your approval."
    answer = scope.ask(InputRequested(key=scope.key("approval"), kind="approval", prompt=prompt, text=text))
    if answer.action == "approve":
        return {"state": "done", "text": answer.text if answer.text.strip() else text}
    rejection = f"“{node.name}” was rejected. {answer.text}".strip()
    return {"state": "rejected", "text": rejection, "reason": answer.text, "stop_reason": "user"}
