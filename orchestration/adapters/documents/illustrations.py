"""A PDF's pages as pictures, and a document's text with its pictures. A capped subprocess draws them, once each."""

import json
import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import override

lazy import pypdfium2

from . import reader
from .omissions import Omissions
from .reading import Source
lazy from . import child, formats, images

PAGE_SIZES = "page-sizes.json"
TEXT = "illustrated.md"
PAGE = re.compile(r"page-([1-9]\d{0,3})\.jpeg")
PICTURE = re.compile(r"picture-\d{1,3}\.(?:png|jpeg)")

SECONDS = 30
MOST_PICTURES = 60
_PAGE_WIDTH, _MOST_PAGE_HEIGHT = 1400, 5000


def drawn(path: Path, name: str) -> Path | None:
    """`name` is PAGE_SIZES, TEXT or a PAGE. It is kept beside the file, as are the pictures that TEXT names."""
    wanted = path.with_name(name)
    if not wanted.exists():
        with (
            suppress(FileNotFoundError, subprocess.TimeoutExpired),
            TemporaryDirectory(dir=path.parent.resolve(), prefix="draft-", ignore_cleanup_errors=True) as folder,
        ):
            task = {"path": str(path.resolve()), "wanted": str(Path(folder, name))}
            if reader.run_module(__name__, task, SECONDS, subprocess.DEVNULL).returncode == 0:
                for made in sorted(Path(folder).iterdir(), key=lambda each: each.name == name):
                    made.replace(path.with_name(made.name))
    return wanted if wanted.exists() else None


class _KeepingPictures(Omissions):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self._count = folder, 0

    @override
    def picture(
        self,
        square_cm: float | None,
        description: str = "",
        *,
        decorative: bool = False,
        content: Callable[[], bytes] | None = None,
    ) -> str:
        if decorative or content is None or self._count >= MOST_PICTURES:
            return super().picture(square_cm, description, decorative=decorative)
        try:
            copy = images.extract(content(), Omissions())
        except Exception:
            # One that is linked, damaged or in a format such as EMF must not cost the others.
            return super().picture(square_cm, description)
        self._count += 1
        name = f"picture-{self._count}.{copy.image_format}"
        (self._folder / name).write_bytes(copy.image)
        label = " ".join(re.findall(r"[\w.,%'-]+", description))
        return f"![{label or 'Picture'}]({name})"


def _draw(path: Path, wanted: Path) -> None:
    if wanted.name == TEXT:
        found = formats.extract(path.read_bytes(), Source(""), omissions=_KeepingPictures(wanted.parent))
        wanted.write_bytes(found.text.encode(errors="replace"))
        return
    pdf = pypdfium2.PdfDocument(path)
    if number := PAGE.fullmatch(wanted.name):
        pdf.init_forms()
        page = pdf[int(number[1]) - 1]
        scale = min(_PAGE_WIDTH / page.get_width(), _MOST_PAGE_HEIGHT / page.get_height())
        page.render(scale).to_pil().convert("RGB").save(wanted, quality=85)
    else:
        wanted.write_text(json.dumps([[*map(round, pdf.get_page_size(index))] for index in range(len(pdf))]))


if __name__ == "__main__":
    child.cap_resources()
    _draw(**{name: Path(value) for name, value in json.load(sys.stdin).items()})
