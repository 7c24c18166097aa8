"""Cuts texts into segments, with their keywords. Long ones get a subprocess, so that chats keep the interpreter."""

import json
import os
import pickle
import subprocess
import sys
from itertools import batched, islice
from pathlib import Path
from typing import NamedTuple

from orchestration.adapters.documents import reader
from orchestration.adapters.search.passages import split
lazy from orchestration.adapters.search import keywords

PASSAGES_IN_A_SEGMENT = 64
MOST_CHARACTERS_IN_PROCESS = 50_000
_SECONDS = 900

type Cut = list[tuple[list[tuple[int, str, str, str]], bytes]] | None
"""The passages and the keywords of each segment. None if there is no room for so many passages."""


class Text(NamedTuple):
    """That of a stored file which has been read."""

    path: str
    name: str
    room: int


def cut(texts: list[Text], characters: int) -> list[Cut]:
    if characters <= MOST_CHARACTERS_IN_PROCESS:
        return list(map(_cut, texts))
    done = reader.run_module(__name__, {"texts": texts}, _SECONDS, subprocess.PIPE)
    done.check_returncode()
    cuts: list[Cut] = pickle.loads(done.stdout)
    return cuts


def _cut(text: Text) -> Cut:
    passages = list(islice(split(reader.text_of(Path(text.path)), text.name), text.room + 1))
    if len(passages) > text.room:
        return None
    return [
        ([(each.offset, each.place, each.heading, each.text) for each in some], keywords.encode(some, text.name))
        for some in batched(passages, PASSAGES_IN_A_SEGMENT, strict=False)
    ]


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(5)
    pickle.dump([_cut(Text(*each)) for each in json.load(sys.stdin)["texts"]], sys.stdout.buffer)
