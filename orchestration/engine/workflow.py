"""A workflow's nodes, each starting as soon as those it needs have ended."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .branching import choose_option
from .budget import Budget
from .errors import WrapUp
from .events import InputRequested, NodeCompleted, NodeStarted
from .magentic.manager import Manager
from .run import Ending, Run
from .scope import Scope, together
from .teamwork import work
from .transcript import Entry
from .workflow_spec import INPUT, PLACEHOLDER, ApprovalNode, BranchNode, Node, TeamNode, Workflow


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
    _tasks: dict[str, asyncio.Task[None]] = field(default_factory=dict)

    async def work(self) -> Ending:
        await self.budget.require_prices(self.workflow.members)
        self._tasks = {node.key: asyncio.create_task(self._visit(node)) for node in self.workflow.nodes}
        try:
            await together(*self._tasks.values())
        except WrapUp:
            return Ending(self.result_so_far(), "budget")
        reasons = (self._ended[node.key].stop_reason for node in self.workflow.nodes)
        return Ending(self.result_so_far(), next((reason for reason in reasons if reason != "finished"), "finished"))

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
                images = self.task.images if INPUT in PLACEHOLDER.findall(node.input) else ()
                task = Entry(kind="user", text=text if text.strip() else "(The input is empty.)", images=images)
                run = Run(scope, node.team, (self.budget, Budget(scope, node.team)), self.history, [task])
                ending = await work(run, self.manager)
                return {"state": "done", "text": ending.output, "stop_reason": ending.stop_reason}
            case BranchNode():
                choice, reason = await choose_option(scope, self.budget, node, text)
                return {"state": "done", "text": text, "choice": choice, "reason": reason}
            case ApprovalNode():
                return _approval(scope, node, text)

    def _value(self, key: str) -> str:
        return self.task.text if key == INPUT else self._ended[key].text


def _approval(scope: Scope, node: ApprovalNode, text: str) -> dict[str, Any]:
    prompt = node.question or f"“{node.name}” needs your approval."
    answer = scope.ask(InputRequested(key=scope.key("approval"), kind="approval", prompt=prompt, text=text))
    if answer.action == "approve":
        return {"state": "done", "text": answer.text if answer.text.strip() else text}
    rejection = f"“{node.name}” was rejected. {answer.text}".strip()
    return {"state": "rejected", "text": rejection, "reason": answer.text, "stop_reason": "user"}
