"""Text in one style."""

import re
from collections.abc import Collection
from html import escape

from ...markdown.direction import RIGHT_TO_LEFT
from ..characters import fit_for_xml

# In the order that the format demands.
_LOOKS = {
    "strong": "<w:b/><w:bCs/>",
    "em": "<w:i/><w:iCs/>",
    "s": "<w:strike/>",
    "sub": '<w:vertAlign w:val="subscript"/>',
    "sup": '<w:vertAlign w:val="superscript"/>',
}
_RIGHT = RIGHT_TO_LEFT.pattern
_LEFT = rf"(?!{_RIGHT})[^\W\d_]"
# A stretch that runs against its paragraph, by whether the paragraph runs from the right.
_AGAINST = {
    False: re.compile(rf"({_RIGHT}(?:(?:(?!{_LEFT}).)*{_RIGHT})?)"),
    True: re.compile(rf"({_LEFT}(?:(?:(?!{_RIGHT}).)*(?!{_RIGHT})[\w+#])?)"),
}
_TEXT = '<w:t xml:space="preserve">'


def runs(text: str, looks: Collection[str] = (), style: str = "", from_right: bool = False) -> str:
    """Word takes the direction of spaces and punctuation from their run, and not from the letters around them."""
    properties = f'<w:rStyle w:val="{style}"/>' if style else ""
    properties += "".join(xml for look, xml in _LOOKS.items() if look in looks)
    return "".join(
        _run(piece, properties + ("<w:rtl/>" if from_right != bool(index % 2) else ""))
        for index, piece in enumerate(_AGAINST[from_right].split(text))
        if piece
    )


def left_out(what: str) -> str:
    return runs(f"[{what}]", style="LeftOut")


def xml_text(text: str) -> str:
    return escape(fit_for_xml(text))


def _run(text: str, properties: str) -> str:
    content = xml_text(text).replace("\n", f"</w:t><w:br/>{_TEXT}").replace("\t", f"</w:t><w:tab/>{_TEXT}")
    return f"<w:r>{properties and f'<w:rPr>{properties}</w:rPr>'}{_TEXT}{content}</w:t></w:r>"
