import io
from typing import cast

lazy from PIL import Image, ImageOps

from .omissions import Omissions
from .reading import Extracted, Unreadable

MAX_SIDE = 2000
MAX_PNG_BYTES = 2 * 2**20


def extract(data: bytes, omissions: Omissions) -> Extracted:
    """An upright copy that every provider takes, without the camera's notes of where it was shot."""
    try:
        original = Image.open(io.BytesIO(data))
    except Image.DecompressionBombError:
        raise Unreadable("It has too many pixels. Scale it down.") from None
    # The other frames of a photo are its previews.
    for _ in range(0 if original.format == "MPO" else getattr(original, "n_frames", 1) - 1):
        omissions.add("later page{s} or frame{s}")
    original.draft("RGB", (MAX_SIDE, MAX_SIDE))
    upright = _in_8_bits(ImageOps.exif_transpose(original)).convert("RGBA")
    upright.thumbnail((MAX_SIDE, MAX_SIDE))
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)

    def saved(image_format: str) -> Extracted:
        copy = io.BytesIO()
        flat.save(copy, image_format, quality=88)
        return Extracted(image=copy.getvalue(), image_format=image_format, omissions=omissions)

    # PNG keeps the small print of a screenshot sharp.
    if original.format not in ("JPEG", "MPO") and len((lossless := saved("png")).image) <= MAX_PNG_BYTES:
        return lossless
    return saved("jpeg")


def _in_8_bits(image: Image.Image) -> Image.Image:
    """Converting alone would make every shade above 255 white."""
    if not image.mode.startswith(("I", "F")):
        return image
    shades = image.convert("F")
    brightest = cast("float", shades.getextrema()[1])
    white = 65_535 if "16" in image.mode else next((top for top in (1, 255, 65_535) if brightest <= top), brightest)
    return shades.point(lambda shade: shade * (255 / white)).convert("L")
