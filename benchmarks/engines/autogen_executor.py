"""Runs each line of standard input, a script in JSON, with AutoGen's local executor in the folder that is named."""

import asyncio
import json
import sys
import time
import warnings

from autogen_core import CancellationToken
from autogen_core.code_executor import CodeBlock
from autogen_ext.code_executors.local import LocalCommandLineCodeExecutor


async def main() -> None:
    with warnings.catch_warnings(action="ignore"):
        executor = LocalCommandLineCodeExecutor(work_dir=sys.argv[1])
    for line in sys.stdin:
        began = time.monotonic()
        result = await executor.execute_code_blocks([CodeBlock(json.loads(line), "python")], CancellationToken())
        print(json.dumps([time.monotonic() - began, result.output.strip()]), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
