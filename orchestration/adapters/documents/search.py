"""Finding passages in stored files. As a subprocess it takes the arguments of `matches` on standard input."""

import json
import subprocess
import sys
from dataclasses import asdict
from itertools import chain
from pathlib import Path

from orchestration.engine.context.passages import Passage, best_matches, split
from orchestration.engine.errors import ToolError

from . import reader

MAX_PASSAGES = 6


def matches(paths: dict[str, str], query: str) -> list[Passage]:
    """`paths` gives each file's path under its name."""
    passages = chain.from_iterable(split(name, reader.text_of(Path(path))) for name, path in paths.items())
    return best_matches(passages, query, MAX_PASSAGES)


def matches_in_subprocess(paths: dict[str, str], query: str) -> list[Passage]:
    """A thread would keep the interpreter from everyone else for as long as it searched."""
    try:
        done = reader.run_module(__name__, {"paths": paths, "query": query}, reader.READ_SECONDS, subprocess.PIPE)
    except subprocess.TimeoutExpired:
        raise ToolError(f"Searching takes over {reader.READ_SECONDS} seconds. Name one file to search.") from None
    if done.returncode:
        raise ToolError("The search broke off. A file may have been replaced meanwhile, so try again.")
    return [Passage(**fields) for fields in json.loads(done.stdout)]


if __name__ == "__main__":
    json.dump([asdict(passage) for passage in matches(**json.load(sys.stdin))], sys.stdout)
