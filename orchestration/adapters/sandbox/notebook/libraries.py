"""Loads and sets up the libraries once, in the fork server, so that no call waits for them."""

import logging
import mimetypes
import warnings
from contextlib import suppress
from functools import partial
from importlib import import_module
from io import BytesIO
from pathlib import Path

import docx
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pptx
from matplotlib import font_manager
from reportlab.pdfbase import pdfmetrics, ttfonts
from reportlab.platypus import Paragraph, SimpleDocTemplate

from teamsite.patches import pandas_excel, tabulate_digits

from . import charts

# Each needs a library of the system's, which cannot be opened from inside.
_STANDARD = ("bz2", "compression.zstd", "decimal", "hashlib", "lzma", "readline", "sqlite3", "ssl", "uuid", "zlib")
# DejaVu comes with matplotlib, but has no Chinese, Japanese or Korean.
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "WenQuanYi Micro Hei", "Droid Sans Fallback")
_FACES = ("", "-Bold", "-Oblique", "-BoldOblique")


def folders() -> set[Path]:
    return {Path(library.__path__[0]).parent for library in (docx, matplotlib, np, pd, pptx)}


def load() -> None:
    for name in _STANDARD:
        with suppress(ImportError):
            import_module(name)
    mimetypes.init()
    _set_up_numbers()
    _set_up_charts()
    _set_up_pdf()
    _set_up_sheets()
    _rehearse()
    warnings.formatwarning = lambda message, category, *_, **__: f"{category.__name__}: {message}\n"


def _set_up_numbers() -> None:
    # The 15 digits that a float can be trusted with, and never an exponent.
    plain = partial(np.format_float_positional, precision=15, fractional=False, trim="0")
    shown = {"max_rows": 200, "min_rows": 20, "max_columns": 50, "width": 250, "max_colwidth": 200}
    for name, value in (shown | {"float_format": plain}).items():
        pd.set_option(f"display.{name}", value)
    np.set_printoptions(suppress=True, legacy="1.25")
    tabulate_digits.keep_digits()


def _set_up_sheets() -> None:
    for kind in ("ods", "xls", "xlsb", "xlsm", "xlsx"):
        pd.set_option(f"io.excel.{kind}.reader", "calamine")
    # The member is told of openpyxl. pandas would choose XlsxWriter, which comes with python-pptx.
    pd.set_option("io.excel.xlsx.writer", "openpyxl")
    pandas_excel.keep_text_as_text()


def _set_up_charts() -> None:
    matplotlib.use(f"module://{charts.__name__}")
    installed = font_manager.get_font_names()
    matplotlib.rcParams.update(
        {
            "axes.formatter.limits": (-7, 15),
            "axes.formatter.useoffset": False,
            "figure.hooks": [f"{charts.__name__}:{charts.note_saving.__name__}"],
            "font.family": [name for name in _FONTS if name in installed],
            "savefig.bbox": "tight",
        }
    )
    warnings.filterwarnings("ignore", ".* is non-interactive")
    # It would print a line for every label that gets another font than it asked for.
    logging.getLogger(font_manager.__name__).setLevel(logging.ERROR)


def _set_up_pdf() -> None:
    """ReportLab's own Helvetica draws a black box for any letter that Western Europe does not use."""
    fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
    for face in _FACES:
        pdfmetrics.registerFont(ttfonts.TTFont(f"Helvetica{face}", fonts / f"DejaVuSans{face}.ttf"))
    pdfmetrics.registerFontFamily("Helvetica", *(f"Helvetica{face}" for face in _FACES))


def _rehearse() -> None:
    """Much is imported only on first use."""
    frame = pd.read_csv(BytesIO(b"a,b\nx,1.5")).groupby("a").sum()
    frame.to_string()
    frame.plot.bar()
    plt.savefig(BytesIO())
    plt.close()
    frame.to_excel(workbook := BytesIO())
    pd.read_excel(workbook)
    SimpleDocTemplate(BytesIO()).build([Paragraph("a")])
    import_module("duckdb")
