"""Pictures, at their own size or as large as the page allows."""

import io
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from ...documents import images
from ...documents.omissions import Omissions
from .package import TEXT_HEIGHT, Package
from .runs import xml_text

MOST_PIXELS = 50_000_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF")
_EMU = 635
_NO_MARGINS = 'distT="0" distB="0" distL="0" distR="0"'


@dataclass(frozen=True)
class Picture:
    relation: str
    width: float
    height: float

    def drawn(self, number: int, description: str, room: int) -> str:
        scale = min(1, room / self.width, 0.9 * TEXT_HEIGHT / self.height) * _EMU
        size = f'cx="{max(round(self.width * scale), 1)}" cy="{max(round(self.height * scale), 1)}"'
        names = f'id="{number}" name="Picture {number}" descr="{xml_text(description)}"'
        return (
            f"<w:r><w:drawing><wp:inline {_NO_MARGINS}><wp:extent {size}/><wp:docPr {names}/><a:graphic>"
            '<a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/picture"><pic:pic>'
            f"<pic:nvPicPr><pic:cNvPr {names}/><pic:cNvPicPr/></pic:nvPicPr>"
            f'<pic:blipFill><a:blip r:embed="{self.relation}"/><a:stretch><a:fillRect/></a:stretch></pic:blipFill>'
            f'<pic:spPr><a:xfrm><a:off x="0" y="0"/><a:ext {size}/></a:xfrm><a:prstGeom prst="rect"/></pic:spPr>'
            "</pic:pic></a:graphicData></a:graphic></wp:inline></w:drawing></w:r>"
        )


def embed(path: Path, package: Package) -> Picture | None:
    """The copy is upright, and does not tell where a photo was taken. None if the file is no picture."""
    try:
        with Image.open(path, formats=_FORMATS) as original:
            if original.width * original.height > MOST_PIXELS:
                return None
            longest = max(original.size) * 1440 / max(96, float(original.info.get("dpi", [0])[0]))
        copy = images.extract(path.read_bytes(), Omissions())
    except Exception:  # Pillow has no one error for a damaged file.
        return None
    width, height = Image.open(io.BytesIO(copy.image)).size
    scale = longest / max(width, height)
    return Picture(package.picture(copy.image, copy.image_format), width * scale, height * scale)
