"""The change that makes an episode what an upload says, and keeps every copy that it can."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kenshot.episodes.labels import LabelWrites
from kenshot.episodes.planning import Placed, Plan, Sent
from kenshot.stores.store import (
    Change,
    Entry,
    LabelRecord,
    Member,
    Sample,
    Snapshot,
    Support,
    copy_ids_of,
)


def emptied(snapshot: Snapshot, wholly: bool) -> Snapshot:
    """Without its supports, or without any of its entries."""
    return _without(snapshot, snapshot.entries if wholly else snapshot.supports)


def replacing(
    snapshot: Snapshot,
    base: Snapshot,
    upload: Sequence[Sent],
    labels: LabelWrites,
    settings: Mapping[str, Any],
) -> tuple[Change, list[Placed]]:
    """As if the upload were added to `base`, from which the labels that it lacks have gone."""
    members = [sent.member for sent in upload]
    named = {each.label for each in members if isinstance(each, Support)}
    named.update(update.label for update in labels.updates)
    base = _without(base, [r.slot for r in base.label_records.values() if r.label not in named])
    plan = Plan(base, members)
    placed = plan.add(upload)
    plan.write_labels(labels)
    wanted = base.with_change(plan.change()).entries
    unsure = {sent.member.slot for sent in upload if not sent.is_hash_sure}
    wanted |= _with_present_copies({s: e for s, e in wanted.items() if s not in unsure}, snapshot)
    put = [entry for slot, entry in wanted.items() if entry != snapshot.entry(slot)]
    change = snapshot.change(put, list(snapshot.entries.keys() - wanted.keys()), **settings)
    return change, [
        replace(each, created=each.created and not _predecessor(snapshot, each.member))
        for each in placed
    ]


def _without(snapshot: Snapshot, slots: Iterable[str]) -> Snapshot:
    return snapshot.with_change(snapshot.change(removed=list(slots)))


def _with_present_copies(wanted: Mapping[str, Entry], snapshot: Snapshot) -> dict[str, Entry]:
    """An entry keeps its own copy if it can, and else takes one that another has given up."""
    entries, moved = {}, []
    for slot, entry in wanted.items():
        if isinstance(entry, LabelRecord):
            own = snapshot.label_record(entry.label).descriptions
            texts = {text: own.get(text, copy_id) for text, copy_id in entry.descriptions.items()}
            entry = replace(entry, descriptions=texts)
        elif present := _predecessor(snapshot, entry):
            entry = replace(entry, copy_id=present.copy_id)
            if isinstance(entry, Sample) and isinstance(present, Sample):
                entry = replace(entry, added_at=present.added_at)
        else:
            moved.append(entry)
        entries[slot] = entry
    taken = set(copy_ids_of(entries.values()))
    spare = {
        (m.crop, m.sha256): m.copy_id for m in snapshot.members.values() if m.copy_id not in taken
    }
    for member in moved:
        copy_id = spare.pop((member.crop, member.sha256), member.copy_id)
        entries[member.slot] = replace(member, copy_id=copy_id)
    return entries


def _predecessor(snapshot: Snapshot, member: Member) -> Member | None:
    """The member in its slot, if that is of the same picture."""
    present = snapshot.members.get(member.slot)
    is_same = present and (present.crop, present.sha256) == (member.crop, member.sha256)
    return present if is_same else None
