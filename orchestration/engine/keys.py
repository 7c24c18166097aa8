"""Where a step belongs in a run, and what it is. Both are stored, so changing either takes a migration."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

StepKind = Literal[
    "mark",
    "start",
    "attachment",
    "messages",
    "reply",
    "tool_result",
    "source",
    "turn",
    "failure",
    "answer",
    "grant",
    "choice",
    "facts",
    "plan",
    "verdict",
    "ledger",
    "unreadable",
    "node",
    "findings",
    "summary",
    "shortfall",
    "change",
]


class Step(NamedTuple):
    kind: StepKind
    result: Any = None


Steps = Mapping[str, Step]

_NODE = "node"


class Key(str):
    """A path such as `round/3/assess`. Work inside other work has `node/NAME/` before it, once for each level."""

    @classmethod
    def of_node(cls, node: str | None) -> Key:
        """`node` is as in events: the names from the outermost in, joined by slashes."""
        return cls("/".join(f"{_NODE}/{name}" for name in node.split("/")) if node else "")

    def __truediv__(self, part: str | int) -> Key:
        return Key(f"{self}/{part}" if self else part)

    @property
    def parent(self) -> Key:
        return Key(self.rpartition("/")[0])

    @property
    def name(self) -> str:
        return self.rpartition("/")[2]

    def lineage(self) -> Iterator[Key]:
        """Itself, then each key that it lies under."""
        key = self
        while key:
            yield key
            key = key.parent

    def holds(self, other: str) -> bool:
        return not self or f"{other}/".startswith(f"{self}/")

    @property
    def node(self) -> str | None:
        return "/".join(self._split()[0]) or None

    @property
    def topic(self) -> str:
        """Its first part within its node, such as `round` or `budget`."""
        return self._split()[1]

    def _split(self) -> tuple[list[str], str]:
        parts, names = [*self.split("/"), ""], []
        while parts[0] == _NODE and len(parts) > 2:
            names.append(parts[1])
            del parts[:2]
        return names, parts[0]

    @property
    def started(self) -> Key:
        return self / "started"

    @property
    def failure(self) -> Key:
        return self / "failure"

    @property
    def answer(self) -> Key:
        return self / "answer"

    @property
    def shortfall(self) -> Key:
        return self / "shortfall"


def results_of(steps: Steps, kind: StepKind) -> dict[Key, Any]:
    """In the order of their keys, which does not depend on what ended first."""
    return {Key(key): steps[key].result for key in sorted(key for key, step in steps.items() if step.kind == kind)}
