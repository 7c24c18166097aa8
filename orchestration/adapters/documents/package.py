"""The ZIP of XML parts in which Office and OpenDocument keep a file. Namespaces differ by version and are ignored."""

import io
import posixpath
import zipfile
from functools import cache
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

lazy from lxml import etree

type Element = Any


class Link(NamedTuple):
    kind: str
    part: str
    address: str = ""
    """As written, for what lies outside the package."""


class Package:
    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._names = {name.replace("\\", "/").lower(): name for name in self._zip.namelist()}
        self._parsed: dict[str, Element] = {}
        self._links: dict[str, dict[str, Link]] = {}

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._names

    def open(self, part: str) -> IO[bytes]:
        return self._zip.open(self._names[part.lower()])

    def read(self, part: str) -> bytes:
        return self.open(part).read()

    def xml(self, part: str) -> Element:
        """An empty element if there is no such part. Changes to it are in `saved`."""
        if part not in self:
            return etree.Element("missing")
        if part.lower() not in self._parsed:
            self._parsed[part.lower()] = parsed(self.open(part))
        return self._parsed[part.lower()]

    def links(self, part: str) -> dict[str, Link]:
        """By id. Those of the package itself are under the empty name."""
        if part not in self._links:
            folder, name = posixpath.split(part)
            self._links[part] = {
                link.get("Id"): Link(
                    posixpath.basename(link.get("Type", "")),
                    _resolved(folder, link.get("Target", "")),
                    link.get("Target", ""),
                )
                for link in self.xml(posixpath.join(folder, "_rels", f"{name}.rels"))
            }
        return self._links[part]

    def target(self, part: str, link_id: str) -> str:
        return self.links(part).get(link_id, Link("", "")).part

    def address(self, part: str, link_id: str) -> str:
        return self.links(part).get(link_id, Link("", "")).address

    def linked(self, part: str, *kinds: str) -> list[str]:
        return [link.part for link in self.links(part).values() if link.kind in kinds]

    @property
    def main_part(self) -> str:
        return next(iter(self.linked("", "officeDocument")), "")

    def saved(self) -> bytes:
        """Without pictures and other binary parts."""
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as package:
            for key, name in self._names.items():
                if key in self._parsed:
                    package.writestr(name.replace("\\", "/"), etree.tostring(self._parsed[key], encoding="utf-8"))
                elif key.endswith((".xml", ".rels", "mimetype")):
                    package.writestr(name.replace("\\", "/"), self._zip.read(name))
        return copy.getvalue()


def parsed(source: IO[bytes]) -> Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True)
    return etree.parse(source, parser).getroot()


def _resolved(folder: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(folder, unquote(target).replace("\\", "/"))).lstrip("/")


def tag(element: Element) -> str:
    return _local_name(element.tag)


@cache
def _local_name(name: object) -> str:
    return str(name).rpartition("}")[2]


def attribute(element: Element | None, name: str = "val") -> str:
    values = () if element is None else element.items()
    return next((value for key, value in values if key.rpartition("}")[2] == name), "")


def link_id(element: Element) -> str:
    """Not the plain `id` that some elements have as well."""
    return next((value for key, value in element.items() if key.endswith("}id")), "")


def every(root: Element, *tags: str) -> list[Element]:
    """A list, so that the tree can be changed meanwhile."""
    return list(root.iter(*(f"{{*}}{name}" for name in tags)))


def make(beside: Element, name: str, *children: Element, text: str | None = None) -> Element:
    """A new element in the namespace of `beside`."""
    element = etree.Element(etree.QName(etree.QName(beside).namespace, name))
    element.text = text
    element.extend(children)
    return element


def replace(element: Element, *others: Element, text: str = "") -> None:
    """Puts `text` and then `others` in its place, and keeps the text that follows it."""
    if (parent := element.getparent()) is None:
        return

    def add_before(more: str) -> None:
        if more and (previous := element.getprevious()) is not None:
            previous.tail = (previous.tail or "") + more
        elif more:
            parent.text = (parent.text or "") + more

    add_before(text)
    for other in others:
        element.addprevious(other)
    add_before(element.tail)
    parent.remove(element)
