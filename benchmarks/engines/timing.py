"""The command line that both engines share: WORKLOAD WARM_UP_URL MODEL_URL REPEATS."""

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Callable

_WARM_UPS = 3

Prepare = Callable[[str, str], Callable[[], Awaitable[str]]]
"""From a workload's name and the model's address to one run, ready to go, which gives all the text that it saw."""


def main(prepare: Prepare) -> None:
    workload, warm_up_url, url, repeats = sys.argv[1:]

    async def measure() -> dict[str, object]:
        run = prepare(workload, url)
        began, cpu = time.monotonic(), time.process_time()
        received = await run()
        return {"cpu": time.process_time() - cpu, "seconds": time.monotonic() - began, "received": received}

    async def measure_all() -> None:
        for _ in range(_WARM_UPS):
            await prepare(workload, warm_up_url)()
        print(json.dumps([await measure() for _ in range(int(repeats))]))

    asyncio.run(measure_all())
