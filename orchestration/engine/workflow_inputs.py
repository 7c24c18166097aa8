"""The text that a workflow's node gets from the nodes before it."""

from dataclasses import dataclass, field

from .events import NodeCompleted
from .workflow_spec import INPUT, PLACEHOLDER, ApprovalNode, BranchNode, Link, Node, TeamNode, Workflow


@dataclass
class Results:
    """Every method but `add` is for a node whose needs have all ended."""

    workflow: Workflow
    message: str
    ended: dict[str, NodeCompleted] = field(default_factory=dict)
    _upstream: dict[str, frozenset[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._nodes = {node.key: node for node in self.workflow.nodes}

    def add(self, node: Node, result: NodeCompleted) -> None:
        self._upstream[node.key] = self._before(node)
        self.ended[node.key] = result

    def is_blocked(self, node: Node) -> bool:
        return any(self.ended[key].state in ("rejected", "blocked") for key in node.needs)

    def is_reached(self, node: Node) -> bool:
        if options := [link for link in node.after if link.option is not None]:
            # An optional step rejoins here: a node that ran on another option of the same Branch leads on too.
            branches = {link.node for link in options}
            rejoining = (link for link in node.after if link.option is None and self._upstream[link.node] & branches)
            return any(map(self._is_taken, [*options, *rejoining]))
        before = [link.node for link in node.after] or node.needs
        return not before or any(self.ended[key].state == "done" for key in before)

    def input_of(self, node: Node, revised: dict[str, str] | None = None) -> str:
        """`revised` has newer results for some of its `authors`."""
        sources = self._sources(node)

        def value(key: str) -> str:
            if key == INPUT:
                return self.message
            return "\n\n".join(self._text(source, revised or {}) for source in sources[key])

        # One pass, so that a placeholder inside a result stays text.
        return PLACEHOLDER.sub(lambda match: value(match[1]), node.input).strip("\n")

    def authors(self, node: Node) -> list[TeamNode]:
        """The teams whose results are in its input, directly or passed on by Branches and Approvals."""
        found: dict[str, TeamNode] = {}
        passing, seen = [node], set()
        for each in passing:
            for key in (key for keys in self._sources(each).values() for key in keys if key not in seen):
                seen.add(key)
                if isinstance(source := self._nodes[key], TeamNode):
                    found[key] = source
                else:
                    passing.append(source)
        return list(found.values())

    def _text(self, key: str, revised: dict[str, str]) -> str:
        node = self._nodes[key]
        if isinstance(node, TeamNode) or not (revised.keys() & self._upstream[key]):
            return revised.get(key, self.ended[key].text)
        return self.input_of(node, revised)

    def _before(self, node: Node) -> frozenset[str]:
        return frozenset(node.needs).union(*(self._upstream[need] for need in node.needs))

    def _is_taken(self, link: Link) -> bool:
        ended = self.ended[link.node]
        return ended.state == "done" and link.option in (None, ended.choice)

    def _sources(self, node: Node) -> dict[str, list[str]]:
        """For each node that it quotes, the nodes whose results go there."""
        quoted = [key for key in dict.fromkeys(PLACEHOLDER.findall(node.input)) if key != INPUT]
        linked = {link.node for link in node.after}
        taken = list(dict.fromkeys(link.node for link in node.after if self._is_taken(link)))
        carrying = [key for key in quoted if key in taken or (key not in linked and self.ended[key].state == "done")]
        sources = {key: [self._as_approved(key, node, carrying)] if key in carrying else [] for key in quoted}
        # Where a path round an Approval or a Branch rejoins, the path that was taken stands in for the other.
        bypassed = (key for key in quoted if key in linked and key not in taken)
        if key := next((key for key in bypassed if isinstance(self._nodes[key], ApprovalNode | BranchNode)), None):
            on_same_path = self._upstream[key] | {key}
            sources[key] = [
                each for each in taken if each not in quoted and on_same_path & (self._upstream[each] | {each})
            ]
        return sources

    def _as_approved(self, key: str, reader: Node, quoted: list[str]) -> str:
        """The Approval on the way that changed this very text, if any, so that its first form cannot go round it."""
        source = key
        for other in sorted(self._before(reader), key=lambda each: (len(self._upstream[each]), each)):
            node, ended = self._nodes[other], self.ended[other]
            if not isinstance(node, ApprovalNode) or ended.state != "done" or source not in self._upstream[other]:
                continue
            if ended.replaces is not None and ended.replaces == self.ended[source].text.strip():
                # A node that quotes both has asked to see the difference.
                if other in quoted:
                    break
                source = other
        return source
