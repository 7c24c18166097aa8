import io
from typing import cast

lazy from PIL import Image, ImageOps

from . import markdown, ocr
from .omissions import Omissions
from .reading import Extracted, Unreadable

MAX_SIDE = 2000
MAX_PNG_BYTES = 2 * 2**20


def extract(data: bytes, omissions: Omissions) -> Extracted:
    """An upright copy that every provider takes, without the camera's notes of where it was shot."""
    original, frames = _opened(data)
    for _ in range(frames - 1):
        omissions.add("later page{s} or frame{s}")
    flat = _flat(original, MAX_SIDE)

    def saved(image_format: str) -> Extracted:
        copy = io.BytesIO()
        flat.save(copy, image_format, quality=88)
        return Extracted(image=copy.getvalue(), image_format=image_format, omissions=omissions)

    # PNG keeps the small print of a screenshot sharp.
    if original.format not in ("JPEG", "MPO") and len((lossless := saved("png")).image) <= MAX_PNG_BYTES:
        return lossless
    return saved("jpeg")


def recognise(data: bytes, until: float, omissions: Omissions) -> Extracted:
    """The text in a photo of a document, or in the pages of a TIFF."""
    if reason := ocr.unusable():
        raise Unreadable(f"It is an image. {reason}")
    (original, frames), texts = _opened(data), []
    for number in range(1, frames + 1):
        original.seek(number - 1)
        if text := ocr.page_text(number, lambda: _flat(original, ocr.LONGEST_SIDE), until, omissions):
            texts.append(f"[Page {number}]\n{text}" if frames > 1 else text)
        elif text is not None:
            omissions.add("page{s} with no legible text", name=str(number))
    if not texts:
        raise Unreadable(f"It is an image. {ocr.nothing_legible()}")
    return Extracted(markdown.paragraphs(texts), omissions=omissions)


def _opened(data: bytes) -> tuple[Image.Image, int]:
    try:
        original = Image.open(io.BytesIO(data))
    except Image.DecompressionBombError:
        raise Unreadable("It has too many pixels. Scale it down.") from None
    # The other frames of a photo are its previews.
    return original, 1 if original.format == "MPO" else getattr(original, "n_frames", 1)


def _flat(original: Image.Image, longest_side: int) -> Image.Image:
    original.draft("RGB", (longest_side, longest_side))
    upright = _in_8_bits(ImageOps.exif_transpose(original)).convert("RGBA")
    upright.thumbnail((longest_side, longest_side))
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    return flat


def _in_8_bits(image: Image.Image) -> Image.Image:
    """Converting alone would make every shade above 255 white."""
    if not image.mode.startswith(("I", "F")):
        return image
    shades = image.convert("F")
    brightest = cast("float", shades.getextrema()[1])
    white = 65_535 if "16" in image.mode else next((top for top in (1, 255, 65_535) if brightest <= top), brightest)
    return shades.point(lambda shade: shade * (255 / white)).convert("L")
