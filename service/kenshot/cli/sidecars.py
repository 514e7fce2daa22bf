"""Labels as tags in XMP sidecars, where Immich, digiKam and darktable read them.

Each of these takes its tags from one list only: the first of `_LISTS` that it knows and finds, in
the sidecar or else in the photo. A list that we start must therefore begin with the tags it hides.
"""

import contextlib
import errno
import os
import re
import shutil
import uuid
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from kenshot.errors import BadPictureError
from kenshot.images.loading import embedded_metadata
from kenshot.tagging.answers import UNKNOWN

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "kenshot": "urn:kenshot:xmp:1/",
}
_EMPTY_PACKET = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}"/>
</x:xmpmeta>""".encode()

_Tag = list[str]
"""Its path in a tree of tags, such as Places, Paris."""


class _TagList(NamedTuple):
    name: str
    container: str
    separator: str = ""
    stand_in: str = ""
    """For the separator within a name, since there is no way to escape it."""

    def text(self, tag: _Tag) -> str:
        if not self.separator:
            return tag[-1]
        return self.separator.join(name.replace(self.separator, self.stand_in) for name in tag)

    def tag(self, text: str) -> _Tag:
        return text.split(self.separator) if self.separator else [text]


_LISTS = (
    _TagList("digiKam:TagsList", "rdf:Seq", "/", "∕"),
    _TagList("lr:hierarchicalSubject", "rdf:Bag", "|", "¦"),
    _TagList("dc:subject", "rdf:Bag"),
)
_WRITTEN = "kenshot:written"
"""A list of what we added, as `SOURCE LIST TEXT`. Nothing else is ever taken back."""


class Sidecars:
    def __init__(self, source: str, labels: Collection[str]) -> None:
        """`source` names the episode in one word, so that several can tag one library."""
        self._source = source
        self._texts = {(each.name, each.text(_tag(label))) for each in _LISTS for label in labels}

    def put(self, photo: Path, *labels: str) -> None:
        """In place of the episode's earlier labels. `unknown` only takes those back."""
        path = photo.with_name(f"{photo.name}.xmp")
        # Immich reads `photo.xmp` only until there is a `photo.jpg.xmp`.
        origin = next(filter(Path.exists, [path, photo.with_suffix(".xmp")]), None)
        try:
            packet = _Packet(origin.read_bytes() if origin else b"")
            before = packet.lists()
            self._take_back(packet)
            for label in sorted(set(labels) - {UNKNOWN}):
                self._add(packet, _tag(label), photo)
            if packet.lists() != before:
                _replace(path.resolve(), packet.to_bytes())
        except ValueError as error:
            detail = f"{origin} is not valid XMP, and was left as it is: {error}."
            raise BadPictureError("damaged_sidecar", detail) from error
        except OSError as error:
            detail = f"{path} cannot be written: {error.strerror}."
            raise BadPictureError("unwritable_sidecar", detail) from error

    def _take_back(self, packet: "_Packet") -> None:
        for entry in packet.items(_WRITTEN):
            source, name, text = entry.split(" ", 2)
            # By its labels, an episode knows its tags even after it has moved.
            if source == self._source or (name, text) in self._texts:
                packet.remove(_WRITTEN, entry)
                if any(name == each.name for each in _LISTS):
                    packet.remove(name, text)

    def _add(self, packet: "_Packet", tag: _Tag, photo: Path) -> None:
        missing = [each for each in _LISTS if not packet.items(each.name)]
        hidden = (packet.tags() or _embedded_tags(photo)) if missing else []
        for each in _LISTS:
            for text in dict.fromkeys(map(each.text, hidden if each in missing else [])):
                packet.append(each.name, each.container, text)
            if (text := each.text(tag)) not in packet.items(each.name):
                packet.append(each.name, each.container, text)
                packet.append(_WRITTEN, "rdf:Bag", f"{self._source} {each.name} {text}")


class _Packet:
    """An XMP document's lists. All else in it stays as it is."""

    def __init__(self, data: bytes) -> None:
        parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
        try:
            self._root = etree.fromstring(data or _EMPTY_PACKET, parser)
        except etree.XMLSyntaxError as error:
            raise ValueError(error.msg) from error
        if (rdf := next(self._root.iter(_qualified("rdf:RDF")), None)) is None:
            raise ValueError("it has no rdf:RDF")
        self._rdf = rdf
        self._normalise()

    def to_bytes(self) -> bytes:
        return etree.tostring(self._root.getroottree(), encoding="UTF-8") + b"\n"

    def lists(self) -> list[set[str]]:
        return [set(self.items(name)) for name in (_WRITTEN, *(each.name for each in _LISTS))]

    def tags(self) -> list[_Tag]:
        """As digiKam reads them."""
        lists = ([each.tag(text) for text in self.items(each.name)] for each in _LISTS)
        return next(filter(None, lists), [])

    def items(self, name: str) -> list[str]:
        return [item.text for item in self._find(f"{name}/*/rdf:li") if item.text]

    def append(self, name: str, container: str, text: str) -> None:
        if not self._rdf.findall("rdf:Description", _NAMESPACES):
            _child(self._rdf, "rdf:Description").set(_qualified("rdf:about"), "")
        holder = (self._find(name) or [_child(self._find(".")[0], name)])[0]
        items = holder.find("rdf:*", _NAMESPACES)
        _child(_child(holder, container) if items is None else items, "rdf:li").text = text

    def remove(self, name: str, text: str) -> None:
        """A list that is left empty goes too, or it would hide the photo's own."""
        for item in self._find(f"{name}/*/rdf:li"):
            if item.text == text:
                _detach(item)
        if not self.items(name):
            for holder in self._find(name):
                _detach(holder)

    def _normalise(self) -> None:
        """Some programs write a list of one tag as plain text, or as an attribute."""
        for each in _LISTS:
            texts = [element.attrib.pop(_qualified(each.name), "") for element in self._find(".")]
            for holder in self._find(each.name):
                if holder.find("*") is None:
                    texts.append(holder.text or "")
                    holder.text = None
            for text in filter(str.strip, texts):
                self.append(each.name, each.container, text)

    def _find(self, path: str) -> list[etree._Element]:
        return self._rdf.findall(f"rdf:Description/{path}", _NAMESPACES)


def _qualified(name: str) -> str:
    prefix, local_name = name.split(":")
    return f"{{{_NAMESPACES[prefix]}}}{local_name}"


def _child(parent: etree._Element, name: str) -> etree._Element:
    prefix = name.split(":")[0]
    child = etree.SubElement(parent, _qualified(name), nsmap={prefix: _NAMESPACES[prefix]})
    child.tail = "\n"
    return child


def _detach(element: etree._Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def _tag(name: str) -> _Tag:
    """XML cannot hold most control characters."""
    return [re.sub("[\0-\x1f\ufffe\uffff]", " ", name)]


def _embedded_tags(photo: Path) -> list[_Tag]:
    xmp, keywords = embedded_metadata(photo.read_bytes())
    with contextlib.suppress(ValueError):  # No program gets tags from a damaged packet.
        if tags := _Packet(xmp.rstrip(b"\0")).tags():
            return tags
    return list(map(_tag, keywords))


def _replace(path: Path, data: bytes) -> None:
    """At one stroke, so that neither a reader nor a power cut meets half a file."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "It is read-only")
    draft = path.with_name(f".kenshot-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copystat(path, draft)
                with contextlib.suppress(PermissionError):  # Only root can give a file away.
                    shutil.chown(draft, path.stat().st_uid, path.stat().st_gid)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
