"""Our tags among the others in a sidecar.

A program takes its tags from the first of `_LISTS` that it knows and finds: digiKam and darktable
in the sidecar, and Immich there or in the photo. So a tag goes into each list, and a list that we
start begins with the tags that it hides.
"""

import enum
import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from kenshot.cli.sidecars.packet import BAG, SEQ, Packet, xml_text

_Path = tuple[str, ...]
"""A tag's place in a tree of tags, such as Places, Paris."""

# Programs part a tag at these, and there is no way to escape them.
_STAND_INS = str.maketrans("/|,", "∕¦‚")


class _List(NamedTuple):
    name: str
    form: str
    separator: str = ""

    def path(self, text: str) -> _Path:
        return tuple(text.split(self.separator)) if self.separator else (text,)

    def text(self, path: _Path) -> str:
        if not self.separator:
            return path[-1]
        stand_in = self.separator.translate(_STAND_INS)
        return self.separator.join(name.replace(self.separator, stand_in) for name in path)

    def stands_for(self, text: str, tag: str) -> bool:
        return len(self.path(text)) == 1 and _as_tag(text) == tag


_LISTS = (
    _DIGIKAM := _List("digiKam:TagsList", SEQ, "/"),
    _List("MicrosoftPhoto:LastKeywordXMP", BAG, "/"),
    _TREE := _List("lr:hierarchicalSubject", BAG, "|"),
    _List("mediapro:CatalogSets", BAG, "|"),
    _FLAT := _List("dc:subject", BAG),
)
_READ_BY_IMMICH = _DIGIKAM, _TREE, _FLAT
_RECORD = "kenshot:written"
"""A list of `SOURCE STATE TAG`."""


class _State(enum.StrEnum):
    ADDED = enum.auto()
    FOUND = enum.auto()
    """The photo had it already, so it is never taken back."""
    REMOVED = enum.auto()
    """By the user, so it is never added again."""
    WITHDRAWN = enum.auto()


def update(
    sidecar: Packet,
    source: str,
    labels: Collection[str],
    photo: Callable[[], Packet],
    among: Collection[str] | None = None,
) -> bool:
    """Gives it these labels in place of the source's earlier ones. False if nothing changes.

    among: the only labels that may be taken back, if the source was not asked about others
    """
    tags = _Tags(sidecar, photo)
    tags.notice_removals()
    wanted = set(map(_as_tag, labels))
    asked = tags.held_by(source) if among is None else set(map(_as_tag, among))
    for tag in (tags.held_by(source) & asked) - wanted:
        tags.withdraw(source, tag)
    for tag in sorted(wanted - tags.held_by(source)):
        tags.add(source, tag)
    return tags.save_record()


class _Tags:
    def __init__(self, sidecar: Packet, photo: Callable[[], Packet]) -> None:
        self._sidecar, self._photo = sidecar, photo
        self._record: dict[tuple[str, str], _State] = {}
        states = {state.value: state for state in _State}
        entries = [entry.split(" ", 2) for entry in sidecar.items(_RECORD)]
        for source, word, text in entries:
            # Release 0.2.0 named the list that it had added to.
            self._record[source, _as_tag(text)] = states.get(word, _State.ADDED)
        if any(word not in states for _, word, _ in entries):
            self._complete()

    def held_by(self, source: str) -> set[str]:
        return {tag for by, tag in self._held() if by == source}

    def notice_removals(self) -> None:
        """A program removes a tag only from the lists that it knows."""
        lists = [each for each in _READ_BY_IMMICH if each in self._lists_in_use()]
        for (source, tag), state in self._held().items():
            if not all(self._has(each, tag) for each in lists):
                self._record[source, tag] = _State.REMOVED
                if state == _State.ADDED:
                    self._remove(tag)

    def withdraw(self, source: str, tag: str) -> None:
        state, self._record[source, tag] = self._record[source, tag], _State.WITHDRAWN
        if state == _State.ADDED and self._state_of(tag) is None:
            self._remove(tag)

    def add(self, source: str, tag: str) -> None:
        if (state := self._state_of(tag)) is None:
            self._start_lists()
            is_there = any(len(x) == 1 and _as_tag(x[0]) == tag for x in _paths(self._sidecar))
            state = _State.FOUND if is_there else _State.ADDED
            for each in self._lists_in_use():
                if not self._has(each, tag):
                    self._sidecar.set(each.name, each.form, [*self._sidecar.items(each.name), tag])
        self._record[source, tag] = state

    def save_record(self) -> bool:
        entries = [f"{source} {state} {tag}" for (source, tag), state in self._record.items()]
        if has_changed := set(entries) != set(self._sidecar.items(_RECORD)):
            self._sidecar.set(_RECORD, BAG, entries)
        return has_changed

    def _held(self) -> dict[tuple[str, str], _State]:
        return {key: x for key, x in self._record.items() if x in (_State.ADDED, _State.FOUND)}

    def _state_of(self, tag: str) -> _State | None:
        """It is the same for each source that gives the tag."""
        states = (state for (_, each), state in self._record.items() if each == tag)
        return next((state for state in states if state != _State.WITHDRAWN), None)

    def _lists_in_use(self) -> list[_List]:
        """Not digiKam's unless it is there: darktable leaves it as it is, and Immich prefers it."""
        names = self._sidecar.names()
        return [each for each in _LISTS if each in (_TREE, _FLAT) or each.name in names]

    def _has(self, each: _List, tag: str) -> bool:
        return any(each.stands_for(text, tag) for text in self._sidecar.items(each.name))

    def _remove(self, tag: str) -> None:
        """A list that is left empty stays, or Immich would turn to the photo's."""
        is_in_a_branch = any(len(x) > 1 and tag in map(_as_tag, x) for x in _paths(self._sidecar))
        for each in _LISTS:
            if self._has(each, tag) and not (each == _FLAT and is_in_a_branch):
                kept = [x for x in self._sidecar.items(each.name) if not each.stands_for(x, tag)]
                self._sidecar.set(each.name, each.form, kept)

    def _start_lists(self) -> None:
        photo, names = self._photo(), self._sidecar.names()
        shown = next((x for x in _READ_BY_IMMICH if x.name in names or photo.items(x.name)), None)
        inherited: list[_Path] = []
        # Only the first time. After that, what the sidecar lacks was removed on purpose.
        if shown and shown.name not in names and not self._record:
            inherited += map(shown.path, photo.items(shown.name))
        for place, each in enumerate(_LISTS):
            is_needed = each == shown or each in self._lists_in_use()
            if is_needed and not self._sidecar.items(each.name):
                hidden = _paths(self._sidecar, _LISTS[place:]) or _paths(self._sidecar)
                texts = dict.fromkeys(map(each.text, hidden + inherited))
                self._sidecar.set(each.name, each.form, list(texts))

    def _complete(self) -> None:
        """A sidecar that 0.2.0 made has only tags, and always digiKam's list."""
        lists = {each.name for each in _LISTS}
        if self._sidecar.names() <= {*lists, _RECORD}:
            self._sidecar.fill_from(photo := self._photo(), lambda name: name not in lists)
            first, second = (
                {tuple(map(_as_tag, each.path(text))) for text in self._sidecar.items(each.name)}
                for each in (_DIGIKAM, _TREE)
            )
            if first == second and not photo.items(_DIGIKAM.name):
                self._sidecar.discard(_DIGIKAM.name)


def _as_tag(label: str) -> str:
    return re.sub(r"[\t\r\n]", " ", xml_text(label)).translate(_STAND_INS)


def _paths(sidecar: Packet, lists: Sequence[_List] = _LISTS) -> list[_Path]:
    """The tags of those lists. The flat one also repeats the names within the others' paths."""
    paths = [x.path(text) for x in lists if x != _FLAT for text in sidecar.items(x.name)]
    names = {_as_tag(name) for path in paths for name in path}
    return paths + [(text,) for text in sidecar.items(_FLAT.name) if _as_tag(text) not in names]
