"""An XMP document, read and changed property by property. All else in it stays as it is."""

import copy
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Self

from lxml import etree

_NAMESPACES = {
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
    "crs": "http://ns.adobe.com/camera-raw-settings/1.0/",
    "darktable": "http://darktable.sf.net/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "GDepth": "http://ns.google.com/photos/1.0/depthmap/",
    "GImage": "http://ns.google.com/photos/1.0/image/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "kenshot": "urn:kenshot:xmp:1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "mediapro": "http://ns.iview-multimedia.com/mediapro/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "xml": "http://www.w3.org/XML/1998/namespace",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
}
# Microsoft's is written both with and without its last slash.
_PREFIXES = {namespace.rstrip("/"): prefix for prefix, namespace in _NAMESPACES.items()}
_EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}"/>
</x:xmpmeta>""".encode()

BAG, SEQ, ALT, TEXT = "rdf:Bag", "rdf:Seq", "rdf:Alt", ""
"""The forms of a property: a set, a list, a text in several languages, or a plain one."""


class Packet:
    """A property is named as in `dc:subject`, whatever prefix the document itself has for it."""

    def __init__(self, data: bytes = b"") -> None:
        parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
        try:
            self._root = etree.fromstring(data or _EMPTY, parser)
        except etree.XMLSyntaxError as error:
            raise ValueError(error.msg) from error
        if (rdf := next(self._root.iter(_qualified("rdf:RDF")), None)) is None:
            raise ValueError("it has no rdf:RDF")
        self._rdf = rdf

    def to_bytes(self) -> bytes:
        return etree.tostring(self._root.getroottree(), encoding="UTF-8") + b"\n"

    def names(self) -> set[str]:
        return {_name(holder) for holder in self._holders()}

    def items(self, name: str) -> list[str]:
        """Some programs write a list of one item as plain text."""
        items = (
            x for holder in self._holders_of(name) for x in _find(holder, "*/rdf:li") or [holder]
        )
        return list(filter(None, map(_text, items)))

    def set(self, name: str, form: str, items: list[str]) -> None:
        """Items that are more than a text stay."""
        holder = (self._holders_of(name) or [_child(self._description(), name)])[0]
        structured = [item for item in _find(holder, "*/rdf:li") if len(item) and not _text(item)]
        self.discard(name)
        holder.clear(keep_tail=True)
        self._description().append(holder)
        if form == TEXT:
            holder.text = xml_text(items[0])
            return
        (container := _child(holder, form)).extend(structured)
        for text in items[:1] if form == ALT else items:
            (item := _child(container, "rdf:li")).text = xml_text(text)
            if form == ALT:
                item.set(_qualified("xml:lang"), "x-default")

    def discard(self, name: str) -> None:
        for holder, description in itertools.product(self._holders_of(name), self._descriptions()):
            description.attrib.pop(str(holder.tag), "")
            if holder in description:
                description.remove(holder)

    def fill_from(self, other: Self, is_wanted: Callable[[str], bool] = lambda _: True) -> None:
        """Copies the properties that it lacks."""
        present = self.names()
        for holder in other._holders():
            if (name := _name(holder)) not in present and is_wanted(name):
                self._description().append(copy.deepcopy(holder))
                present.add(name)

    def _holders_of(self, name: str) -> list[etree._Element]:
        return [holder for holder in self._holders() if _name(holder) == name]

    def _holders(self) -> Iterator[etree._Element]:
        """An element for each property, also for one that is written as an attribute."""
        for description in self._descriptions():
            yield from description.iterchildren("{*}*")
            for key, text in description.items():
                namespace = etree.QName(key).namespace
                if namespace not in (None, _NAMESPACES["rdf"], _NAMESPACES["xml"]):
                    prefixes = {p: uri for p, uri in description.nsmap.items() if uri == namespace}
                    (holder := etree.Element(key, nsmap=prefixes)).text = text
                    yield holder

    def _descriptions(self) -> list[etree._Element]:
        return _find(self._rdf, "rdf:Description")

    def _description(self) -> etree._Element:
        if not self._descriptions():
            _child(self._rdf, "rdf:Description").set(_qualified("rdf:about"), "")
        return self._descriptions()[0]


def xml_text(text: str) -> str:
    """XML cannot hold most control characters."""
    return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", text)


def _qualified(name: str) -> str:
    prefix, local_name = name.split(":")
    return f"{{{_NAMESPACES[prefix]}}}{local_name}"


def _name(holder: etree._Element) -> str:
    name = etree.QName(holder)
    namespace = (name.namespace or "").rstrip("/")
    return f"{_PREFIXES.get(namespace, namespace)}:{name.localname}"


def _text(element: etree._Element) -> str:
    return "" if not element.text or element.text.isspace() else element.text


def _find(parent: etree._Element, path: str) -> list[etree._Element]:
    return parent.findall(path, _NAMESPACES)


def _child(parent: etree._Element, name: str) -> etree._Element:
    prefix = name.split(":")[0]
    child = etree.SubElement(parent, _qualified(name), nsmap={prefix: _NAMESPACES[prefix]})
    child.tail = "\n"
    return child
