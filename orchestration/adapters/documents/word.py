"""Word documents as Markdown, by way of HTML, because mammoth's own Markdown loses tables."""

import io
import re
import zipfile
from typing import Any

lazy import mammoth
lazy from bs4 import BeautifulSoup
lazy from lxml import etree
lazy from lxml.builder import ElementMaker
lazy from markdownify import MarkdownConverter

from .reading import Extracted, Unreadable
from .word_numbering import Numbering, attribute


def extract(data: bytes) -> Extracted:
    package = zipfile.ZipFile(io.BytesIO(data))
    without_data = mammoth.images.img_element(lambda image: {})
    converted = mammoth.convert_to_html(
        _prepared(package), convert_image=without_data, style_map="comment-reference => span"
    )
    body = _markdown(converted.value).strip()
    if not body and "<img" in converted.value:
        raise Unreadable("It holds only pictures, so it is probably scanned. Attach them as images.")
    return Extracted("\n\n".join(filter(None, [_margin(package, "header"), body, _margin(package, "footer")])))


def _markdown(html: str) -> str:
    page = BeautifulSoup(html, "html.parser")
    for text in page.find_all(string=re.compile(r"\|")):
        if text.find_parent("table"):
            text.replace_with(text.replace("|", r"\|"))
    return MarkdownConverter(
        strip=["img"],
        heading_style="ATX",
        table_infer_header=True,
        escape_underscores=False,
        escape_asterisks=False,
        sup_symbol="^",
    ).convert_soup(page)


def _parsed(package: zipfile.ZipFile, name: str) -> Any:
    if name not in package.namelist():
        return None
    return etree.fromstring(package.read(name), etree.XMLParser(resolve_entities=False))


def _margin(package: zipfile.ZipFile, kind: str) -> str:
    """Each different line once. Words such as “Draft” or a contract's number often stand nowhere else."""
    parts = (_parsed(package, name) for name in package.namelist() if re.fullmatch(rf"word/{kind}\d*\.xml", name))
    paragraphs = (paragraph for part in parts for paragraph in part.iter("{*}p"))
    lines = ("".join(piece.text or " " for piece in each.iter("{*}t", "{*}tab")).strip() for each in paragraphs)
    text = "\n".join(dict.fromkeys(filter(None, lines)))
    return text and f"[In the {kind} of the pages]\n{text}"


def _prepared(package: zipfile.ZipFile) -> io.BytesIO:
    """A copy in which nothing is left that the conversion would get wrong."""
    numbering = Numbering(_parsed(package, "word/numbering.xml"), _parsed(package, "word/styles.xml"))
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as prepared:
        for name in package.namelist():
            if not re.fullmatch(r"word/document\d*\.xml", name):
                prepared.writestr(name, b"" if name.startswith("word/media/") else package.read(name))
                continue
            document = _parsed(package, name)
            # Markdown has no cell that spans rows, so the cells beside one would move left.
            etree.strip_elements(document, "{*}vMerge")
            for paragraph in list(document.iter("{*}p")):
                if paragraph.find("{*}pPr/{*}rPr/{*}del") is None and (label := numbering.next_label(paragraph)):
                    _spell_out(paragraph, label)
            prepared.writestr(name, etree.tostring(document))
    return copy


def _spell_out(paragraph: Any, label: str) -> None:
    """The label becomes text, and the paragraph leaves its list, which Markdown would count from 1 again."""
    namespace = etree.QName(paragraph).namespace
    make, value = ElementMaker(namespace=namespace), f"{{{namespace}}}val"
    style = attribute(paragraph.find("{*}pPr/{*}pStyle"))
    unlisted = make.numPr(make.ilvl({value: "0"}), make.numId({value: "0"}))
    paragraph.replace(paragraph.find("{*}pPr"), make.pPr(make.pStyle({value: style}), unlisted))
    paragraph.insert(1, make.r(make.t(f"{label} ")))
