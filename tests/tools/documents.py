"""Sample files, and small ones made on the spot."""

import gzip
import io
import zipfile
from pathlib import Path

from orchestration.adapters.documents import formats
from orchestration.adapters.documents.reading import Source

SAMPLES = Path(__file__).with_name("samples")


def sample(name):
    packed = SAMPLES / f"{name}.gz"
    return gzip.decompress(packed.read_bytes()) if packed.exists() else (SAMPLES / name).read_bytes()


def saved(save, *arguments, **options):
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def extracted(name, data=None):
    return formats.extract(sample(name) if data is None else data, Source(name))


def text_in(name, data=None):
    return extracted(name, data).text


def lines_in(name, data=None):
    return [line for line in text_in(name, data).splitlines() if line]


def edited(data, part, edit):
    """A copy of an Office file in which `edit` has changed the text of one part."""
    original, copy = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    with zipfile.ZipFile(copy, "w") as package:
        for name in original.namelist():
            package.writestr(name, edit(original.read(name).decode()) if name == part else original.read(name))
    return copy.getvalue()
