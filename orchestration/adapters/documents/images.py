import io

lazy from PIL import Image, ImageOps

from .reading import Extracted, Unreadable

MAX_SIDE = 2000
MAX_PNG_BYTES = 2 * 2**20


def extract(data: bytes) -> Extracted:
    """An upright copy that every provider takes, without the camera's notes of where it was shot."""
    try:
        original = Image.open(io.BytesIO(data))
    except Image.DecompressionBombError:
        raise Unreadable("It has too many pixels. Scale it down.") from None
    original.draft("RGB", (MAX_SIDE, MAX_SIDE))
    upright = ImageOps.exif_transpose(original).convert("RGBA")
    upright.thumbnail((MAX_SIDE, MAX_SIDE))
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)

    def saved(image_format: str) -> Extracted:
        copy = io.BytesIO()
        flat.save(copy, image_format, quality=88)
        return Extracted(image=copy.getvalue(), image_format=image_format)

    # PNG keeps the small print of a screenshot sharp.
    if original.format not in ("JPEG", "MPO") and len((lossless := saved("png")).image) <= MAX_PNG_BYTES:
        return lossless
    return saved("jpeg")
