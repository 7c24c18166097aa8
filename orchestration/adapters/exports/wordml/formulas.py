"""TeX as an equation that Word can edit, by way of MathML."""

import re
from collections.abc import Iterable
from html import unescape
from xml.etree.ElementTree import Element

lazy from latex2mathml.converter import convert_to_element

from .runs import runs, xml_text

LONGEST = 5_000
_MOST_CELLS = 500
# A macro can expand without end.
_MACRO = re.compile(r"\\(?:[gex]?def|let|(?:re)?new[a-z]+|Declare)")
# The converter lines up the columns of align*, and takes the "&" of these for text.
_ALIGNED = re.compile(r"(\\(?:begin|end))\{(?:aligned|align|gather(?:ed|\*)?)\}")
_SHAPES = {
    "mfrac": ("f", "num", "den"),
    "msub": ("sSub", "e", "sub"),
    "msup": ("sSup", "e", "sup"),
    "msubsup": ("sSubSup", "e", "sub", "sup"),
    "munder": ("limLow", "e", "lim"),
    "mover": ("limUpp", "e", "lim"),
}
_ACCENTS = {"^": "\u0302", "¯": "\u0305", "―": "\u0305", "~": "\u0303", "˙": "\u0307", "¨": "\u0308", "→": "\u20d7"}
_GROUPS = {"math", "mrow", "mstyle", "mpadded", "mtd"}


def formula(tex: str, display: bool) -> str:
    """What cannot be converted whole stays as its source."""
    if len(tex) <= LONGEST and not _MACRO.search(tex):
        try:
            tree = convert_to_element(_ALIGNED.sub(r"\1{align*}", tex), display="block" if display else "inline")
            equation = f"<m:oMath>{_converted(tree)}</m:oMath>"
        except Exception:  # The converter's errors have no common base.
            pass
        else:
            return f"<m:oMathPara>{equation}</m:oMathPara>" if display else equation
    return runs(tex, style="InlineCode")


def _converted(node: Element) -> str:
    match node.tag:
        case "mi" | "mn" | "mo" | "mtext":
            return _symbols(node) + _joined(node)
        case "mspace":
            if node.get("linebreak"):
                raise ValueError("Word breaks no line inside an equation.")
            return "" if node.get("width", "").startswith(("-", "neg")) else _run(" ", "<m:nor/>")
        case "mover" if accent := _ACCENTS.get(_text(node[1])):
            return _element("acc", f'<m:chr m:val="{accent}"/>', e=_converted(node[0]))
        case "mfrac" if node.get("linethickness") == "0":
            return _element("f", '<m:type m:val="noBar"/>', num=_converted(node[0]), den=_converted(node[1]))
        case "munderover":
            base, under, over = map(_converted, node)
            return _element("limUpp", e=_element("limLow", e=base, lim=under), lim=over)
        case "msqrt":
            return _element("rad", '<m:degHide m:val="1"/>', deg="", e=_joined(node))
        case "mroot":
            return _element("rad", deg=_converted(node[1]), e=_converted(node[0]))
        case "menclose" if node.get("notation") == "box":
            return _element("borderBox", e=_joined(node))
        case "mtable":
            return _matrix(node)
        case tag if tag in _GROUPS:
            return _group(list(node))
    name, *slots = _SHAPES[node.tag]
    return _element(name, **dict(zip(slots, map(_converted, node), strict=True)))


def _group(nodes: list[Element]) -> str:
    """Brackets grow with what they hold only if they are marked as its brackets."""
    for index, node in enumerate(nodes):
        opens = index and nodes[index - 1].tag == "mo" and _text(nodes[index - 1]) in tuple("([{|‖")
        if opens and (node.tag == "mtable" or node.get("linethickness") == "0") and not nodes[0].get("fence"):
            closes = index + 1 < len(nodes) and _text(nodes[index + 1]) in tuple(")]}|‖")
            inside = _bracketed(_text(nodes[index - 1]), [node], _text(nodes[index + 1]) if closes else "")
            return _joined(nodes[: index - 1]) + inside + _group(nodes[index + 1 + closes :])
    if nodes and nodes[0].get("fence") and nodes[0].get("form") == "prefix":
        closes = len(nodes) > 1 and nodes[-1].get("form") == "postfix"
        return _bracketed(_text(nodes[0]), nodes[1 : len(nodes) - closes], _text(nodes[-1]) if closes else "")
    return _joined(nodes)


def _bracketed(opener: str, nodes: list[Element], closer: str) -> str:
    marks = f'<m:begChr m:val="{xml_text(opener)}"/><m:endChr m:val="{xml_text(closer)}"/>'
    return _element("d", marks, e=_joined(nodes))


def _matrix(table: Element) -> str:
    columns = max(map(len, table))
    if columns * len(table) > _MOST_CELLS:
        raise ValueError("No page holds such a matrix.")
    blank = _run(" ", "<m:nor/>")
    rows = ([*map(_converted, row), *[""] * (columns - len(row))] for row in table)
    cells = ("".join(f"<m:e>{cell or blank}</m:e>" for cell in row) for row in rows)
    return f"<m:m>{''.join(f'<m:mr>{row}</m:mr>' for row in cells)}</m:m>"


def _symbols(node: Element) -> str:
    text = _text(node)
    if re.match(r"\\[a-zA-Z]", text):
        raise ValueError("The converter does not know this command.")
    if node.tag == "mtext" or (len(text) > 1 and text.isalpha()):
        return _run(re.sub(r"\\([&%$#_{}])", r"\1", text), "<m:nor/>")
    # LibreOffice reads other signs as its own syntax, and trips over a lone bracket or a leading "=".
    return _run(text, "" if text.isalnum() else "<m:lit/>") if text else ""


def _run(text: str, properties: str) -> str:
    font = '<w:rPr><w:rFonts w:ascii="Cambria Math" w:hAnsi="Cambria Math"/></w:rPr>'
    return f'<m:r><m:rPr>{properties}</m:rPr>{font}<m:t xml:space="preserve">{xml_text(text)}</m:t></m:r>'


def _element(name: str, properties: str = "", **slots: str) -> str:
    content = "".join(f"<m:{slot}>{xml}</m:{slot}>" for slot, xml in slots.items())
    return f"<m:{name}><m:{name}Pr>{properties}</m:{name}Pr>{content}</m:{name}>"


def _joined(nodes: Iterable[Element]) -> str:
    return "".join(map(_converted, nodes))


def _text(node: Element) -> str:
    return unescape(node.text or "")
