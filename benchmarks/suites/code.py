import asyncio
import json
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from subprocess import PIPE

import psutil

from orchestration.adapters.sandbox import client
from orchestration.adapters.tools import python, tables
from orchestration.adapters.tools.files import StoredFile

from ..bench import Bench
from ..environments import CHECKOUT, bare_variables, peer
from ..figures import Figure
from ..measuring import insist, median, now
from ..suite import Suite

type Executor = Callable[[str], tuple[float, str]]
"""From a script to the time that it took and what it printed."""

_REGIONS = ("Central", "East", "North", "South", "West")
_IMPORT = "import pandas, matplotlib.pyplot\nprint('ready')"
_GROUP = """import pandas as pd
totals = pd.read_csv("sales.csv").groupby("region")["amount"].sum()
print(*(round(total * 100) for total in totals))"""


def _write_sales(path: Path, rows: int) -> str:
    """Gives what _GROUP must print."""
    chance, totals = random.Random(1), dict.fromkeys(_REGIONS, 0)
    with path.open("w") as table:
        table.write("region,month,amount\n")
        for row in range(rows):
            region, cents = chance.choice(_REGIONS), chance.randrange(100_000)
            totals[region] += cents
            table.write(f"{region},{row % 12 + 1},{cents / 100:.2f}\n")
    return " ".join(map(str, totals.values()))


def _ours(*files: StoredFile) -> Executor:
    async def call(code: str) -> tuple[float, str]:
        began = now()
        async with python.running(1, files, {}, python.Code(code=code)) as ran:
            output = ran.output
        return now() - began, output

    return lambda code: asyncio.run(call(code))


def _query(file: StoredFile) -> Executor:
    """Does in SQL what _GROUP does."""
    query = tables.Query(sql="SELECT (sum(amount) * 100)::BIGINT FROM sales GROUP BY region ORDER BY region")

    def call(_: str) -> tuple[float, str]:
        began = now()
        answer = asyncio.run(tables.query([file], query))
        return now() - began, " ".join(answer.splitlines()[1:])

    return call


def _autogen(bench: Bench, folder: Path) -> Executor:
    command = [peer("autogen") / "bin" / "python", "-m", "benchmarks.engines.autogen_executor", folder]
    process = bench.spawn(command, cwd=CHECKOUT, env=bare_variables(bench.folder()), stdin=PIPE, stdout=PIPE, text=True)

    def call(code: str) -> tuple[float, str]:
        print(json.dumps(code), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    return call


def _by_turns(sides: Sequence[Executor], code: str, expected: str, repeats: int) -> list[float]:
    """The first round is not counted: the peer builds matplotlib's list of fonts in it."""
    rounds = [[side(code) for side in sides] for _ in range(repeats + 1)]
    printed = {output for each in rounds[1:] for _, output in each}
    insist(printed == {expected}, f"The code printed {printed}.")
    return [median(seconds for seconds, _ in side) for side in zip(*rounds[1:], strict=True)]


def calls(bench: Bench) -> Iterator[Figure]:
    sales, rows, repeats = bench.folder() / "sales.csv", bench.sized(1_000_000, 10_000), bench.sized(11, 1)
    totals = _write_sales(sales, rows)
    peers = [_autogen(bench, sales.parent)] if bench.peers else []
    cold, _ = _ours()(_IMPORT)
    importing = _by_turns([_ours(), *peers], _IMPORT, "ready", repeats)
    yield Figure("A first call that imports pandas and matplotlib", "ms", *importing, times_less=10)
    grouping = _by_turns([_ours(StoredFile(sales.name, sales, 1)), *peers], _GROUP, totals, repeats)
    yield Figure(f"A first call that groups a CSV of {rows:,} rows", "ms", *grouping, times_less=2)
    file, began = StoredFile(sales.name, sales, 1), now()
    asyncio.run(tables.describe([file], file))
    yield Figure("Making a table of that CSV, once, when it is attached", "ms", now() - began)
    querying = _by_turns([_query(file), *peers], _GROUP, totals, repeats)
    yield Figure("Grouping that table with query_tables", "ms", *querying, times_less=2)
    yield Figure("A call that must wait for the fork server to start", "ms", cold)
    yield Figure("The fork server's memory", "MB", psutil.Process(client.server().process.pid).memory_info().rss)


SUITE = Suite([calls], "The peer is AutoGen's local executor.")
