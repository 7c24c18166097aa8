"""Running Python that a member wrote, over copies of the conversation's files, in the sandbox."""

import asyncio
import os
import re
import textwrap
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from pydantic import Field

from orchestration.engine.errors import ToolError
from orchestration.engine.limits import MAX_TEXT_CHARACTERS

from ..disk import disk_problem
from ..fair_pool import FairPool
from ..sandbox import client
from ..sandbox.call import Call, Ran
from ..sandbox.client import unusable
from ..sandbox.job import Caps
from .builtin import Arguments, Builtin
from .files import StoredFile

CAPS = Caps()
_CALLS = FairPool("python", shared=max(2, min(4, os.cpu_count() or 1)), reserved=1)
_FENCED = re.compile(r"\s*(`{3,}|`)(?:[\w ]*\r?\n)?(.*?)(?:\1\s*)?", re.DOTALL)


class Code(Arguments):
    code: str = Field(
        min_length=1,
        max_length=MAX_TEXT_CHARACTERS,
        description="The whole script: short, and importing only what it uses.",
    )


RUN_PYTHON = Builtin(
    "run_python",
    "Run Python",
    "Computes, draws charts and makes Word, Excel, PowerPoint and PDF files, in a sandbox with no network.",
    "Run Python and get what it prints. It has pandas, matplotlib, openpyxl, python-docx, python-pptx and reportlab, "
    "and no network. The conversation's files are in its folder, and files that it saves there go to the user. "
    "Variables do not last between calls.",
    Code,
    # The code's own time is in CAPS. This also covers waiting for a turn.
    timeout=3600,
    changes_files=True,
)


def warm_up() -> None:
    """Has the libraries loaded in the background, while the model is still writing its code."""
    if not unusable():
        # The call will meet the same fault, and tell it.
        with suppress(OSError):
            client.server()


def _unwrapped(code: str) -> str:
    fenced = _FENCED.fullmatch(code.rstrip())
    return textwrap.dedent(fenced[2] if fenced else code)


@asynccontextmanager
async def running(
    owner_id: int, files: Sequence[StoredFile], tables: Mapping[str, Path], arguments: Code
) -> AsyncIterator[Ran]:
    """The written files last until the block ends."""
    if reason := unusable():
        raise ToolError(reason)
    call = Call(_unwrapped(arguments.code), {file.name: file.path for file in files}, tables, CAPS)
    try:
        try:
            ran = await asyncio.wrap_future(_CALLS.submit(owner_id, call.run))
        except OSError as error:
            raise ToolError(f"The code could not be run. {disk_problem(error) or error.strerror}") from None
        yield ran
    finally:
        call.stop()
        await asyncio.shield(asyncio.to_thread(call.clear))
