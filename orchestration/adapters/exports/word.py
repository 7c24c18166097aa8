"""Markdown as a Word file."""

from collections.abc import Callable
from pathlib import Path

lazy from .outline import outline
lazy from .wordml.blocks import document


def word_document(markdown: str, pictures: Callable[[str], Path | None]) -> bytes:
    """`pictures` gives the file for an image's address. Nothing else is read or fetched."""
    return document(outline(markdown), pictures)
