"""What an upload or a correction does to an episode that may have the same picture already."""

import hashlib
import json
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kenshot.episodes.labels import LabelUpdate, LabelWrites, check_labels, merged
from kenshot.stores.store import (
    Change,
    Entry,
    LabelRecord,
    Member,
    Sample,
    Snapshot,
    Support,
    label_slot,
)
from kenshot.tagging.answers import UNKNOWN

_Picture = tuple[str | None, str]


class Sent(NamedTuple):
    member: Member
    has_own_id: bool = False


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
    """Steps on one snapshot, which come to one change."""

    def __init__(self, snapshot: Snapshot, about: Iterable[Member]) -> None:
        """Each step must be about one of those pictures. Indexing all others would be slow."""
        digests = {member.sha256 for member in about}
        self._snapshot = snapshot
        self._entries = snapshot.entries
        self._related = [m for m in snapshot.members.values() if m.sha256 in digests]
        self._samples = {_picture(m): m for m in self._related if isinstance(m, Sample)}
        self._touched: set[str] = set()
        self._by_content: dict[tuple[str | None, _Picture], Support] = {}
        """Under each label that it has or had, and under None."""
        for support in self._supports():
            self._index(support)

    def change(self) -> Change:
        before, after = self._snapshot.entries, self._entries
        changed = [slot for slot in self._touched if before.get(slot) != after.get(slot)]
        put = [after[slot] for slot in changed if slot in after]
        if any(isinstance(entry, LabelRecord) for entry in put):
            check_labels([entry for entry in after.values() if isinstance(entry, LabelRecord)])
        return self._snapshot.change(put, [slot for slot in changed if slot not in after])

    def add(self, upload: Sequence[Sent], relabel: bool = False) -> list[Placed]:
        """A repeat keeps the label that a correction has given it, and may only gain a `sent_by`.

        With `relabel` the upload is itself a correction: its pictures get exactly its labels.
        """
        moved = self._take_from_other_labels(upload) if relabel else {}
        placed = []
        for sent in upload:
            if isinstance(sent.member, Sample):
                placed.append(self._add_sample(sent.member))
            else:
                support = self._add_support(sent.member, sent.has_own_id, relabel)
                placed.append(replace(support, moved_from=moved.get(_picture(sent.member), [])))
        return placed

    def relabel(self, support: Support, label: str) -> Support:
        """It merges with the same picture under that label, unless users chose both their ids."""
        if support.label == label:
            return support
        kept, former = support, {support.label, *support.former_labels}
        twin = self._twin(label, support)
        if twin and twin.label == label and (_has_derived_id(twin) or _has_derived_id(support)):
            kept, dropped = (support, twin) if _has_derived_id(twin) else (twin, support)
            former.update(twin.former_labels)
            self._remove(dropped.slot)
        kept = replace(kept, label=label, former_labels=sorted(former - {label}))
        self._put(kept)
        return kept

    def write_labels(self, writes: LabelWrites) -> None:
        for update in writes.updates:
            self._write_label(update)
        if writes.describe_by_name:
            labels = {e.label for e in self._entries.values() if not isinstance(e, Sample)}
            for label in labels - {UNKNOWN}:
                if not ((record := self._record(label)) and record.descriptions):
                    self._write_label(LabelUpdate(label, [label]))

    def rename(self, label: str, new_label: str) -> None:
        """With its supports, all of which the plan must be about."""
        for support in self._snapshot.with_label(label):
            self.relabel(support, new_label)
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

    def _add_support(self, sent: Support, has_own_id: bool, is_correction: bool) -> Placed:
        def may_stand_for_it(support: Support) -> bool:
            return support.label == sent.label or not is_correction

        present, twin = self._entries.get(sent.slot), self._twin(sent.label, sent)
        if not has_own_id and twin and may_stand_for_it(twin):
            return self._repeat(twin, sent)
        if (
            isinstance(present, Support)
            and may_stand_for_it(present)
            and _picture(present) == _picture(sent)
            # Format 1 kept no former labels, but a derived id tells of the first.
            and (not has_own_id or sent.label in (present.label, *present.former_labels))
        ):
            return self._repeat(present, sent)
        if present and not has_own_id:
            sent = replace(sent, id=sent.copy_id)
        if sample := self._samples.pop(_picture(sent), None):
            self._remove(sample.slot)
        self._put(sent)
        return Placed(sent, created=True)

    def _repeat(self, present: Support, sent: Support) -> Placed:
        if sent.sent_by and not present.sent_by:
            self._put(present := replace(present, sent_by=sent.sent_by))
        return Placed(present, corrected=present.label != sent.label)

    def _add_sample(self, sent: Sample) -> Placed:
        if present := self._twin(None, sent) or self._samples.get(_picture(sent)):
            return Placed(present)
        self._samples[_picture(sent)] = sent
        self._put(sent)
        return Placed(sent, created=True)

    def _take_from_other_labels(self, upload: Sequence[Sent]) -> dict[_Picture, list[str]]:
        wanted: dict[_Picture, list[str]] = {}
        for member, _ in upload:
            if isinstance(member, Support):
                wanted.setdefault(_picture(member), []).append(member.label)
        moved: dict[_Picture, list[str]] = {}
        for support in self._supports():
            if support.label not in (labels := wanted.get(_picture(support), [support.label])):
                moved.setdefault(_picture(support), []).append(support.label)
                self.relabel(support, labels[0])
        return moved

    def _twin(self, label: str | None, member: Member) -> Support | None:
        twin = self._by_content.get((label, _picture(member)))
        return twin if twin and self._entries.get(twin.slot) is twin else None

    def _put(self, entry: Entry) -> None:
        self._entries[entry.slot] = entry
        self._touched.add(entry.slot)
        if isinstance(entry, Support):
            self._index(entry)

    def _remove(self, slot: str) -> None:
        del self._entries[slot]
        self._touched.add(slot)

    def _index(self, support: Support) -> None:
        for label in None, *support.former_labels:
            if not self._twin(label, support):
                self._by_content[label, _picture(support)] = support
        self._by_content[support.label, _picture(support)] = support

    def _supports(self) -> Iterable[Support]:
        return (member for member in self._related if isinstance(member, Support))


def _picture(member: Member) -> _Picture:
    return member.crop, member.sha256


def _has_derived_id(support: Support) -> bool:
    labels = support.label, *support.former_labels
    return any(support.id == derived_id(label, *_picture(support)) for label in labels)
