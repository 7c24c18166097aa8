"""The ZIP archive, and the parts that the text refers to: links, pictures, lists and footnotes."""

import io
from html import escape
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

# In twentieths of a point: A4, less margins of an inch.
TEXT_WIDTH, TEXT_HEIGHT = 9026, 13958
BULLETS = 1
LEVELS = 9

_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_NAMESPACES = (
    f'xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{_RELATIONS}" '
    f'xmlns:m="{_SCHEMAS}/officeDocument/2006/math" xmlns:wp="{_SCHEMAS}/drawingml/2006/wordprocessingDrawing" '
    f'xmlns:a="{_SCHEMAS}/drawingml/2006/main" xmlns:pic="{_SCHEMAS}/drawingml/2006/picture"'
)
_SECTION = (
    '<w:sectPr><w:footerReference w:type="default" r:id="footer"/><w:pgSz w:w="11906" w:h="16838"/><w:pgMar '
    'w:top="1440" w:right="1440" w:bottom="1440" w:left="1440" w:header="720" w:footer="720" w:gutter="0"/></w:sectPr>'
)
_FOOTER = (
    '<w:p><w:pPr><w:pStyle w:val="Footer"/></w:pPr>'
    '<w:fldSimple w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple></w:p>'
)
_SETTINGS = (
    '<w:footnotePr><w:footnote w:id="-1"/><w:footnote w:id="0"/></w:footnotePr><w:compat><w:compatSetting '
    'w:name="compatibilityMode" w:uri="http://schemas.microsoft.com/office/word" w:val="15"/></w:compat>'
)
_SEPARATORS = "".join(
    f'<w:footnote w:type="{kind}" w:id="{number}"><w:p><w:r><w:{kind}/></w:r></w:p></w:footnote>'
    for number, kind in ((-1, "separator"), (0, "continuationSeparator"))
)
_PARTS = ("styles", "numbering", "footnotes", "settings", "footer")


class Package:
    def __init__(self) -> None:
        self._relations: list[str] = []
        self._media: dict[str, bytes] = {}
        self._lists = [f'<w:num w:numId="{BULLETS}"><w:abstractNumId w:val="0"/></w:num>']

    def link(self, address: str) -> str:
        return self._relate("hyperlink", address, 'TargetMode="External"')

    def picture(self, data: bytes, extension: str) -> str:
        name = f"media/image{len(self._media) + 1}.{extension}"
        self._media[f"word/{name}"] = data
        return self._relate("image", name)

    def numbering(self, level: int, start: int) -> int:
        """A new list, which counts by itself."""
        number = len(self._lists) + 1
        self._lists.append(
            f'<w:num w:numId="{number}"><w:abstractNumId w:val="1"/>'
            f'<w:lvlOverride w:ilvl="{level}"><w:startOverride w:val="{start}"/></w:lvlOverride></w:num>'
        )
        return number

    def saved(self, body: str, footnotes: str, title: str) -> bytes:
        used = "".join(self._relations)
        parts = {
            "[Content_Types].xml": _content_types(),
            "_rels/.rels": _relationships(
                _relation("document", "officeDocument", "word/document.xml")
                + f'<Relationship Id="core" Type="{_SCHEMAS}/package/2006/relationships/metadata/core-properties" '
                'Target="docProps/core.xml"/>'
            ),
            "docProps/core.xml": f'<cp:coreProperties xmlns:cp="{_SCHEMAS}/package/2006/metadata/core-properties" '
            f'xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>{escape(title[:255])}</dc:title></cp:coreProperties>',
            "word/document.xml": _part("document", f"<w:body>{body}{_SECTION}</w:body>"),
            "word/_rels/document.xml.rels": _relationships(
                "".join(_relation(name, name, f"{name}.xml") for name in _PARTS) + used
            ),
            "word/styles.xml": Path(__file__).with_name("styles.xml").read_text(encoding="utf-8"),
            "word/numbering.xml": _part("numbering", _list_kind(0) + _list_kind(1) + "".join(self._lists)),
            "word/footnotes.xml": _part("footnotes", _SEPARATORS + footnotes),
            "word/_rels/footnotes.xml.rels": _relationships(used),
            "word/settings.xml": _part("settings", _SETTINGS),
            "word/footer.xml": _part("ftr", _FOOTER),
        }
        with ZipFile(saved := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
            for name, xml in parts.items():
                archive.writestr(name, f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n{xml}')
            for name, data in self._media.items():
                archive.writestr(name, data)
        return saved.getvalue()

    def _relate(self, kind: str, target: str, mode: str = "") -> str:
        name = f"rId{len(self._relations) + 1}"
        self._relations.append(_relation(name, kind, target, mode))
        return name


def _part(root: str, content: str) -> str:
    return f"<w:{root} {_NAMESPACES}>{content}</w:{root}>"


def _relation(name: str, kind: str, target: str, mode: str = "") -> str:
    return f'<Relationship Id="{name}" Type="{_RELATIONS}/{kind}" Target="{escape(target)}" {mode}/>'


def _relationships(content: str) -> str:
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{content}</Relationships>'


def _content_types() -> str:
    kind = "application/vnd.openxmlformats-"
    defaults = {"rels": f"{kind}package.relationships+xml", "png": "image/png", "jpeg": "image/jpeg"}
    parts = {f"word/{name}": f"officedocument.wordprocessingml.{name}" for name in _PARTS}
    parts |= {"word/document": "officedocument.wordprocessingml.document.main"}
    parts |= {"docProps/core": "package.core-properties"}
    return (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        + "".join(f'<Default Extension="{ending}" ContentType="{name}"/>' for ending, name in defaults.items())
        + "".join(f'<Override PartName="/{part}.xml" ContentType="{kind}{name}+xml"/>' for part, name in parts.items())
        + "</Types>"
    )


def _list_kind(numbered: int) -> str:
    levels = (
        f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{"decimal" if numbered else "bullet"}"/>'
        f'<w:lvlText w:val="{f"%{level + 1}." if numbered else "•◦▪"[level % 3]}"/><w:lvlJc w:val="left"/>'
        f'<w:pPr><w:ind w:left="{400 * (level + 1)}" w:hanging="400"/></w:pPr></w:lvl>'
        for level in range(LEVELS)
    )
    return (
        f'<w:abstractNum w:abstractNumId="{numbered}"><w:multiLevelType w:val="multilevel"/>'
        f"{''.join(levels)}</w:abstractNum>"
    )
