"""The text in a scan or a photo, recognised by Tesseract."""

import math
import os
import time
from collections.abc import Callable
from functools import cache
from glob import glob
from importlib.util import find_spec
from pathlib import Path

lazy import tesserocr
lazy from PIL import Image

from .omissions import Omissions

FOLDER_VARIABLE = "TESSDATA_PREFIX"
LANGUAGES_VARIABLE = "TEAMSITE_OCR_LANGUAGES"
LONGEST_SIDE = 3500
"""In pixels: 300 to the inch on A4."""
MOST_LANGUAGES = 6

RECOGNISED = "Its text was recognised from a scan, and may hold mistakes."
NO_TIME = "page{s} for which there was no time"

# The Tesseract in tesserocr's wheels does not know where Debian, Fedora, Arch and Homebrew keep its languages.
_FOLDERS = (
    *("/usr/share/tesseract-ocr/*/tessdata", "/usr/share/tesseract/tessdata", "/usr/share/tessdata"),
    *("/opt/homebrew/share/tessdata", "/usr/local/share/tessdata"),
)
_NOT_LANGUAGES = {"osd", "equ", "snum"}
# Sauvola's threshold keeps the shaded side of a photo, and the spaces keep a table's columns.
_SETTINGS = {"thresholding_method": "2", "preserve_interword_spaces": "1"}
_LEAST_CONFIDENCE = 60


def unusable() -> str:
    """Why nothing can be recognised, with the remedy. Empty if it can."""
    if not find_spec("tesserocr"):
        return 'To have scans read, an admin runs this in Teamsite\'s folder: pip install ".[ocr]"'
    wanted = _languages()
    if missing := [each for each in wanted or ["eng"] if each not in _installed()]:
        return (
            f"To have scans read, an admin installs Tesseract's data for {', '.join(missing)}, "
            f"as with: apt install tesseract-ocr-{missing[0].replace('_', '-')}"
        )
    if len(wanted) > MOST_LANGUAGES:
        return f"To have scans read, an admin names at most {MOST_LANGUAGES} languages in {LANGUAGES_VARIABLE}."
    return ""


def nothing_legible() -> str:
    return unusable() or f"No text could be recognised in the installed languages ({', '.join(_languages())})."


def page_text(number: int, picture: Callable[[], Image.Image], until: float, omissions: Omissions) -> str | None:
    """Empty if it is not legible, and None if the time ran out."""
    engine = _engine(_folder(), "+".join(_languages()))
    if (seconds := min(until - time.time(), 3600)) > 0:
        engine.SetImage(picture().convert("L"))
        engine.Recognize(math.ceil(seconds * 1000))
    if time.time() >= until:
        omissions.add(NO_TIME, name=str(number))
        return None
    text = engine.GetUTF8Text().strip()
    # Pictures, handwriting and other scripts come out as a jumble of letters.
    if not text or engine.MeanTextConf() < _LEAST_CONFIDENCE:
        return ""
    omissions.remark_that(f"{RECOGNISED} Pictures and handwriting in a scan are not read.")
    return text


@cache
def _engine(folder: str, languages: str) -> tesserocr.PyTessBaseAPI:
    return tesserocr.PyTessBaseAPI(folder, languages, tesserocr.PSM.AUTO_OSD, variables=_SETTINGS)


def _folder() -> str:
    found = (folder for pattern in _FOLDERS for folder in sorted(glob(pattern), reverse=True))  # noqa: PTH207
    return os.environ.get(FOLDER_VARIABLE) or next(found, "")


def _installed() -> list[str]:
    return sorted({file.stem for file in Path(_folder()).glob("*.traineddata")} - _NOT_LANGUAGES)


def _languages() -> list[str]:
    return os.environ.get(LANGUAGES_VARIABLE, "").replace(",", " ").replace("+", " ").split() or _installed()
