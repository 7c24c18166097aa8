from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from .bench import Bench
from .figures import Figure

Part = Callable[[Bench], Iterable[Figure]]
BESIDE_A_PEER = ("Teamsite", "Peer", "Peer ÷ Teamsite")


@dataclass
class Suite:
    parts: Sequence[Part]
    note: str = ""
    headings: Sequence[str] = BESIDE_A_PEER
    most_recorded: int | None = None
    page: str = "performance.md"
