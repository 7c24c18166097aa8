"""Which recorded steps to drop or change so that a run goes on differently: for retries and forks."""

import re
from collections.abc import Mapping
from typing import Any

from .events import Event, PlanEvent, TurnCompleted
from .people import answer_key
from .result import shortfall_key
from .scope import scoped
from .turn import failure_key, start_key

# A fork pays its own way and asks for its own approvals.
_NOT_INHERITED = re.compile(r"(node/[^/]+/)?(budget|fork|allowed)/")


def forgotten_on_retry(steps: Mapping[str, Any], unanswered: set[str], member_id: str | None = None) -> set[str]:
    """Failures that can be tried again (one member's, if given), and the starts of whatever never ended."""
    failures = {
        key
        for key, result in steps.items()
        if key.endswith(failure_key("")) and result["retryable"] and member_id in (None, result["member_id"])
    }
    kept = steps.keys() - failures
    begun = (key.removesuffix(start_key("")) for key in steps if key.endswith(start_key("")))
    unended = {start_key(key) for key in begun if key not in kept and failure_key(key) not in kept}
    return failures | unended | {key for key in unanswered if answer_key(key) not in steps}


def inherited_by_fork(key: str) -> bool:
    return not _NOT_INHERITED.match(key)


def forked(
    steps: dict[str, Any],
    point: Event,
    *,
    text: str | None = None,
    speaker_id: str | None = None,
    task_ledger: Mapping[str, str] | None = None,
) -> Event:
    """Write a fork's changes into `steps`, and return the event at the fork as the branch should show it."""
    if text is not None and isinstance(point, TurnCompleted):
        steps[point.key] = {**steps.get(point.key, {}), "text": text}
        steps.pop(shortfall_key(point.key), None)
        point = point.model_copy(update={"text": text, "edited": True, "partial": False, "reasoning": ""})
    elif text is not None:
        point = point.model_copy(update={"text": text})
    if speaker_id is not None:
        steps[scoped(point.node, "fork/speaker")] = speaker_id
    if task_ledger and isinstance(point, PlanEvent):
        point = point.model_copy(update=task_ledger)
        steps[point.key] = {"facts": point.facts, "plan": point.plan, "edited": True}
    elif task_ledger:
        steps[scoped(point.node, "fork/plan")] = dict(task_ledger)
    return point
