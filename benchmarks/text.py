"""Seeded text, and the means to tell that a reply arrived whole."""

import random
import re
from collections.abc import Callable
from functools import lru_cache

from .workloads import Script

_VOCABULARY = re.findall(
    r"\w+",
    "the workshop opens early for commuters who want their brakes checked before work and a fair price on parts while "
    "larger shops keep customers waiting so our announcement should promise collection warranty honest estimates "
    "weekend service with trained mechanics in every neighbourhood",
)
_DIFFERENT_TEXTS = 64
_MARK = re.compile(r"Reply(\d+)\b")


def _words(rng: random.Random, count: int) -> str:
    return " ".join(rng.choices(_VOCABULARY, k=count))


def _paragraph(rng: random.Random) -> str:
    return (
        f"{_words(rng, 25)} **{_words(rng, 3)}** `{_words(rng, 1)}` {_words(rng, rng.randint(5, 40))}, déjà vu 自転車."
    )


def _section(rng: random.Random) -> str:
    items = [f"- [{_words(rng, 2)}](https://example.com/) {_words(rng, 7)}" for _ in range(rng.randint(2, 6))]
    return "\n".join([f"## {_words(rng, 3)}\n", *items])


def _code(rng: random.Random) -> str:
    lines = [f'{_words(rng, 1)} = quote("{_words(rng, 2)}", {rng.randint(1, 999)})' for _ in range(rng.randint(3, 12))]
    return "\n".join([f"```{rng.choice(['python', 'javascript', 'ruby'])}", *lines, "```"])


def _table(rng: random.Random) -> str:
    rows = [f"| {_words(rng, 2)} | {rng.randint(1, 999)} | {_words(rng, 4)} |" for _ in range(rng.randint(2, 7))]
    return "\n".join(["| Part | Price | Note |", "|---|--:|---|", *rows])


_BLOCKS: tuple[Callable[[random.Random], str], ...] = (_paragraph, _paragraph, _section, _code, _table)


@lru_cache(1024)
def plain(count: int, seed: int | str) -> str:
    return _words(random.Random(seed), count)


@lru_cache(1024)
def markdown(count: int, seed: int | str) -> str:
    """Whole blocks, until there are at least that many words."""
    rng, blocks = random.Random(seed), []
    while count > 0:
        blocks.append(rng.choice(_BLOCKS)(rng))
        count -= len(blocks[-1].split())
    return "\n\n".join(blocks)


def reply(script: Script, number: int) -> str:
    """Numbered at both ends, so that no two are alike and no cache of rendered text flatters the result."""
    if script.varied:
        return f"Reply{number}\n\n{markdown(script.words - 2, number % _DIFFERENT_TEXTS)}\n\nEnd{number}"
    return f"Reply{number} {plain(script.words - 2, number % _DIFFERENT_TEXTS)} End{number}"


def replies_begun(text: str) -> set[int]:
    return {int(number) for number in _MARK.findall(text)}


def whole_replies(script: Script, received: str) -> int:
    """Plain replies are compared in full. Markdown arrives as HTML, so its two ends stand for it."""
    return sum(
        (f"End{number}" if script.varied else reply(script, number)) in received for number in replies_begun(received)
    )
