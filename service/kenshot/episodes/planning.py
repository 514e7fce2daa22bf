"""What an upload or a correction does to an episode that may have the same picture already."""

import hashlib
import json
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kenshot.episodes.labels import LabelUpdate, LabelWrites, merged
from kenshot.stores.store import (
    Change,
    Entry,
    Labelled,
    LabelRecord,
    Member,
    Sample,
    Snapshot,
    Support,
    label_slot,
)
from kenshot.tagging.answers import UNKNOWN

_Picture = tuple[str | None, str]
_OfKind = tuple[type[Member], _Picture]


class Sent(NamedTuple):
    member: Member
    has_own_id: bool = False
    is_hash_sure: bool = True
    """False if it is only an export's word, so that the file may be another picture by now."""


@dataclass(frozen=True)
class Placed:
    """What became of a picture that was sent."""

    member: Member
    created: bool = False
    corrected: bool = False
    moved_from: list[str] = field(default_factory=list)


def derived_id(label: str | None, crop: str | None, sha256: str) -> str:
    return hashlib.sha256(json.dumps([label, crop, sha256]).encode()).hexdigest()[:20]


class Plan:
    """Steps on one snapshot, which come to one change.

    Validation pictures follow the rules of supports, but among themselves.
    """

    def __init__(self, snapshot: Snapshot, about: Iterable[Member]) -> None:
        """Each step must be about one of those pictures. Indexing all others would be slow."""
        digests = {member.sha256 for member in about}
        self._snapshot = snapshot
        self._entries = snapshot.entries
        self._related = [m for m in snapshot.members.values() if m.sha256 in digests]
        self._samples = {_picture(m): m for m in self._related if isinstance(m, Sample)}
        self._touched: set[str] = set()
        self._by_content: dict[tuple[str | None, _OfKind], Labelled] = {}
        """Under each label that it has or had, and under None."""
        for member in self._labelled():
            self._index(member)

    def change(self) -> Change:
        before, after = self._snapshot.entries, self._entries
        changed = [slot for slot in self._touched if before.get(slot) != after.get(slot)]
        put = [after[slot] for slot in changed if slot in after]
        return self._snapshot.change(put, [slot for slot in changed if slot not in after])

    def add(self, upload: Sequence[Sent], relabel: bool = False) -> list[Placed]:
        """A repeat keeps the label that a correction has given it, and may only gain a `sent_by`.

        With `relabel` the upload is itself a correction: its pictures get exactly its labels.
        """
        moved = self._take_from_other_labels(upload) if relabel else {}
        placed = []
        for member, has_own_id, _ in upload:
            if isinstance(member, Sample):
                placed.append(self._add_sample(member))
            else:
                added = self._add_labelled(member, has_own_id, relabel)
                placed.append(replace(added, moved_from=moved.get(_of_kind(member), [])))
        return placed

    def relabel(self, member: Labelled, label: str) -> Labelled:
        """It merges with the same picture under that label, unless users chose both their ids."""
        if member.label == label:
            return member
        kept, former = member, {member.label, *member.former_labels}
        twin = self._twin(label, _of_kind(member))
        if twin and twin.label == label and (_has_derived_id(twin) or _has_derived_id(member)):
            kept, dropped = (member, twin) if _has_derived_id(twin) else (twin, member)
            former.update(twin.former_labels)
            self._remove(dropped.slot)
        kept = replace(kept, label=label, former_labels=sorted(former - {label}))
        self._put(kept)
        return kept

    def relabel_all(self, members: Sequence[Labelled], label: str) -> list[Entry | None]:
        """Gives each as it ends up, which may be as the one that it has merged with."""
        for member in {member.slot: member for member in members}.values():
            self.relabel(member, label)
        return [self._entries.get(m.slot) or self._twin(label, _of_kind(m)) for m in members]

    def write_labels(self, writes: LabelWrites) -> None:
        for update in writes.updates:
            self._write_label(update)
        if writes.describe_by_name:
            entries = self._entries.values()
            labels = {entry.label for entry in entries if isinstance(entry, Support | LabelRecord)}
            for label in labels - {UNKNOWN}:
                if not ((record := self._record(label)) and record.descriptions):
                    self._write_label(LabelUpdate(label, [label]))

    def move_record(self, label: str, new_label: str) -> None:
        if record := self._record(label):
            self._remove(record.slot)
            self._put(merged(record, self._record(new_label) or LabelRecord(new_label)))

    def _write_label(self, update: LabelUpdate) -> None:
        record = self._record(update.label) or LabelRecord(update.label)
        if update.descriptions is not None:
            copy_ids = record.descriptions
            texts = {t: copy_ids.get(t) or secrets.token_hex(12) for t in update.descriptions}
            record = replace(record, descriptions=texts)
        if update.metadata is not None:
            record = replace(record, metadata=update.metadata or None)
        self._put(record)

    def _record(self, label: str) -> LabelRecord | None:
        record = self._entries.get(label_slot(label))
        return record if isinstance(record, LabelRecord) else None

    def _add_labelled(self, sent: Labelled, has_own_id: bool, is_correction: bool) -> Placed:
        def may_stand_for_it(member: Labelled) -> bool:
            return member.label == sent.label or not is_correction

        present, twin = self._entries.get(sent.slot), self._twin(sent.label, _of_kind(sent))
        if not has_own_id and twin and may_stand_for_it(twin):
            return self._repeat(twin, sent)
        if (
            isinstance(present, Labelled)
            and may_stand_for_it(present)
            and _picture(present) == _picture(sent)
            # Format 1 kept no former labels, but a derived id tells of the first.
            and (not has_own_id or sent.label in (present.label, *present.former_labels))
        ):
            return self._repeat(present, sent)
        if present and not has_own_id:
            sent = replace(sent, id=sent.copy_id)
        if isinstance(sent, Support) and (sample := self._samples.pop(_picture(sent), None)):
            self._remove(sample.slot)
        self._put(sent)
        return Placed(sent, created=True)

    def _repeat(self, present: Labelled, sent: Labelled) -> Placed:
        if sent.sent_by and not present.sent_by:
            self._put(present := replace(present, sent_by=sent.sent_by))
        return Placed(present, corrected=present.label != sent.label)

    def _add_sample(self, sent: Sample) -> Placed:
        picture = _picture(sent)
        if present := self._twin(None, (Support, picture)) or self._samples.get(picture):
            return Placed(present)
        self._samples[picture] = sent
        self._put(sent)
        return Placed(sent, created=True)

    def _take_from_other_labels(self, upload: Sequence[Sent]) -> dict[_OfKind, list[str]]:
        wanted: dict[_OfKind, list[str]] = {}
        for member, *_ in upload:
            if isinstance(member, Labelled):
                wanted.setdefault(_of_kind(member), []).append(member.label)
        moved: dict[_OfKind, list[str]] = {}
        for member in self._labelled():
            if member.label not in (labels := wanted.get(_of_kind(member), [member.label])):
                moved.setdefault(_of_kind(member), []).append(member.label)
                self.relabel(member, labels[0])
        return moved

    def _twin(self, label: str | None, picture: _OfKind) -> Labelled | None:
        twin = self._by_content.get((label, picture))
        return twin if twin and self._entries.get(twin.slot) is twin else None

    def _put(self, entry: Entry) -> None:
        self._entries[entry.slot] = entry
        self._touched.add(entry.slot)
        if isinstance(entry, Labelled):
            self._index(entry)

    def _remove(self, slot: str) -> None:
        del self._entries[slot]
        self._touched.add(slot)

    def _index(self, member: Labelled) -> None:
        picture = _of_kind(member)
        for label in None, *member.former_labels:
            if not self._twin(label, picture):
                self._by_content[label, picture] = member
        self._by_content[member.label, picture] = member

    def _labelled(self) -> Iterable[Labelled]:
        return (member for member in self._related if isinstance(member, Labelled))


def renaming(snapshot: Snapshot, label: str, new_label: str) -> Change:
    """Its supports, its validation pictures and what was written of it all follow."""
    validation = (each for each in snapshot.validation.values() if each.label == label)
    members: list[Labelled] = [*snapshot.with_label(label), *validation]
    plan = Plan(snapshot, members)
    plan.relabel_all(members, new_label)
    plan.move_record(label, new_label)
    return plan.change()


def _picture(member: Member) -> _Picture:
    return member.crop, member.sha256


def _of_kind(member: Member) -> _OfKind:
    return type(member), _picture(member)


def _has_derived_id(member: Labelled) -> bool:
    labels = member.label, *member.former_labels
    return any(member.id == derived_id(label, *_picture(member)) for label in labels)
