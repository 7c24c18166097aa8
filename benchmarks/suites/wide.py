from collections.abc import Iterator
from functools import partial

from ..actions import commands, socket_actions, writes
from ..bench import Bench
from ..figures import Figure
from ..measuring import insist, median, timed, typical
from ..routes import addresses
from ..seeding import Installation, Size, populate
from ..suite import Suite

_SLOWEST_PAGE = 0.1
_NOT_ALLOWED = 405


def _reads(installation: Installation, repeats: int) -> dict[str, float]:
    teamsite, times, left_out = installation.teamsite, {}, []
    for name, address in addresses(installation.ids).items():
        response = teamsite.browser.get(address)
        insist(not response.is_server_error, f"GET {address} answered {response.status_code}.")
        if response.is_success:
            times[f"GET {name}"] = typical(partial(teamsite.request, "GET", address), repeats)
        elif response.status_code != _NOT_ALLOWED:
            left_out.append(f"{name} ({response.status_code})")
    print(f"Not timed with {installation.size.members} members: {', '.join(left_out)}\n", flush=True)
    return times


def _times(bench: Bench, size: Size) -> dict[str, float]:
    installation = populate(bench, size)
    times = _reads(installation, bench.sized(3, 1))
    for name, prepare in (socket_actions(installation) | writes(installation)).items():
        times[name] = median(timed(prepare()) for _ in range(bench.sized(3, 1)))
    times |= {name: timed(command) for name, command in commands(installation).items()}
    installation.teamsite.stop()
    return times


def _badness(figure: Figure) -> tuple[bool, float]:
    """Missed targets, then what size adds: a command that is always a second is not worse than a page that grows."""
    return figure.verdict == "missed", (figure.beside or 0) - figure.ours


def everything(bench: Bench) -> Iterator[Figure]:
    usual, larger = _times(bench, Size()), _times(bench, Size().times(bench.sized(10, 2)))
    figures = [
        Figure(name, "ms", seconds, larger.get(name), at_most=_SLOWEST_PAGE if name.startswith("GET") else None)
        for name, seconds in usual.items()
    ]
    yield from sorted(figures, key=_badness, reverse=True)


SUITE = Suite(
    [everything],
    "Missed targets come first, then whatever the larger size slows most. With --quick, it is twice the usual.",
    headings=("Usual size", "Ten times", "Growth"),
    most_recorded=25,
)
