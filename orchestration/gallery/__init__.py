"""The teams that come with Teamsite. Each is an ordinary team file; its number sets the order."""

from functools import cache
from pathlib import Path

from orchestration.adapters.team_files import TeamEntry, read_team


@cache
def templates() -> dict[str, TeamEntry]:
    paths = sorted(Path(__file__).parent.glob("*.yaml"), key=lambda path: int(path.stem.partition("-")[0]))
    return {path.stem.partition("-")[2]: read_team(path.read_bytes()).team for path in paths}
