"""Runs the code as a notebook runs a cell, and words its errors for the member that wrote it."""

import ast
import errno
import gc
import io
import os
import sys
import tempfile
import threading
import traceback
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from ..job import MB, Caps
from . import charts
from .tables import read_table

_NAME = "<code>"
_FRAMES, _MESSAGE_CHARACTERS, _LINE_CHARACTERS = 4, 2000, 200
_CAP_OF = {errno.ENOMEM: "memory", errno.EFBIG: "disk", errno.EMFILE: "open_files"}


def prepare(scratch: Path, caps: Caps) -> None:
    # DuckDB takes these in place of the machine's size, and fails if it must look that up.
    os.environ.update(SLURM_CPUS_ON_NODE="2", SLURM_MEM_PER_NODE=str(caps.memory // MB))
    os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
    sys.stdin = io.StringIO()
    # Line by line, so that what was printed is there even if the code is killed.
    sys.stdout = sys.stderr = open(1, "w", buffering=1, errors="replace", closefd=False)  # noqa: SIM115
    sys.argv, sys.dont_write_bytecode = [_NAME], True
    # Brings the importer's listings up to date. Inside, a folder that holds something private cannot be listed.
    find_spec("-")
    sys.path.append(str(Path.cwd()))
    # Unlike `random`, numpy does not do this on a fork.
    np.random.seed()


def run(code: str, tables: Mapping[str, str], caps: Caps) -> str:
    """Gives the error, if there is one."""
    folder = Path.cwd()
    files = sorted(path.name for path in folder.iterdir())
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(pd=pd, np=np, plt=plt, print=_print, display=_print, read_table=partial(read_table, tables))
    main.__file__ = str(folder / _NAME)
    try:
        _execute(code, vars(main))
        charts.save_the_rest(folder)
        _finish(vars(main))
    except BaseException as error:
        # Running out of memory leaves none to say so with.
        vars(main).clear()
        return f"{_traceback(error, code)}\n{_advice(error, files, caps)}".strip()
    finally:
        with suppress(OSError, ValueError):
            sys.stderr.flush()
    return ""


def _rounded(value: object) -> object:
    """To the 15 digits that pandas shows. Beyond them, a sum of cents has only noise."""
    return float(f"{value:.15g}") if isinstance(value, float) else value


def _print(*values: object, **options: Any) -> None:
    print(*(values if options.get("file") else map(_rounded, values)), **options)


def _execute(code: str, names: dict[str, Any]) -> None:
    tree = ast.parse(code, _NAME)
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr):
        tree.body.pop()
    try:
        exec(compile(tree, _NAME, "exec"), names)
        if isinstance(last, ast.Expr):
            sys.displayhook(_rounded(eval(compile(ast.Expression(last.value), _NAME, "eval"), names)))
    except SystemExit as ending:
        if ending.code:
            raise


def _finish(names: dict[str, Any]) -> None:
    """The part of Python's own exit that matters here. The whole of it would take longer than most calls."""
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon and "PoolExecutor" not in thread.name:
            thread.join()
    names.clear()
    for each in gc.get_objects():
        if type(each) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(ValueError):
                each.flush()


def _traceback(error: BaseException, code: str) -> str:
    lines = dict(enumerate(code.split("\n"), 1))
    own = [number for frame, number in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == _NAME]
    places = [f"Line {number}: {lines.get(number, '').strip()[:_LINE_CHARACTERS]}" for number in own[-_FRAMES:]]
    # To word a failed import Python would list folders that cannot be read from here.
    plain = isinstance(error, ImportError)
    said = f"{type(error).__name__}: {error}" if plain else "".join(traceback.format_exception_only(error))
    return "\n".join([*places, said.rstrip()[:_MESSAGE_CHARACTERS]])


def _advice(error: BaseException, files: list[str], caps: Caps) -> str:
    if cap := "memory" if isinstance(error, MemoryError) else _CAP_OF.get(getattr(error, "errno", 0)):
        return caps.passed(cap)
    if "can't start new thread" in repr(error):
        return caps.passed("threads")
    if isinstance(error, ImportError):
        return "Nothing can be installed. Use pandas, numpy, matplotlib, openpyxl, docx, pptx, reportlab or duckdb."
    if isinstance(error, PermissionError) or type(error).__module__ in ("socket", "urllib.error"):
        return "The code has no network, cannot start programs, and can use only its own folder. Use plain file names."
    # python-docx and python-pptx have errors of their own for it, and pandas one for a missing folder.
    if isinstance(error, FileNotFoundError) or any(sign in repr(error) for sign in ("PackageNotFound", "non-existent")):
        return f"Use plain file names. The files are: {', '.join(files) or 'none'}."
    return ""
