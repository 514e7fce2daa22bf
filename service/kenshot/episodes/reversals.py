"""What a change did, what would take it back, and which other changes stand in the way of that."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from kenshot.stores.store import (
    Change,
    Entry,
    Key,
    LabelRecord,
    Member,
    Sample,
    Snapshot,
    Support,
    ValidationPicture,
    damaged,
    parse_entries,
)

_SETTINGS = "threshold", "scorer", "crop", "expires_at", "keep_queries", "multi_label"
_NOUNS = {
    Support: "support",
    Sample: "sample",
    ValidationPicture: "validation picture",
    LabelRecord: "written label",
}
_LABELS_NAMED = 20


@dataclass(frozen=True)
class Difference:
    """What a change really alters, which may be less than it writes."""

    before: dict[str, Entry]
    after: dict[str, Entry]
    """Both by slot."""
    settings: dict[str, tuple[Any, Any]]
    """Before and after."""
    removed_queries: Sequence[str]
    restored_queries: Sequence[str]

    @classmethod
    def of(cls, snapshot: Snapshot, change: Change) -> Self:
        after = {each.slot: each for each in change.put if each != snapshot.entry(each.slot)}
        before = {slot: old for slot in (*after, *change.removed) if (old := snapshot.entry(slot))}
        pairs = {
            name: (vars(snapshot.episode)[name], vars(change.episode)[name]) for name in _SETTINGS
        }
        settings = {name: (old, new) for name, (old, new) in pairs.items() if old != new}
        return cls(before, after, settings, change.removed_queries, change.restored_queries)

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @property
    def entries(self) -> list[Entry]:
        return [*self.before.values(), *self.after.values()]

    def labels(self) -> set[str]:
        return {entry.label for entry in self.entries if not isinstance(entry, Sample)}

    def first_labels(self) -> list[str]:
        return sorted(self.labels())[:_LABELS_NAMED]

    def summary(self) -> str:
        def nouns(entries: dict[str, Entry], slots: Iterable[str]) -> list[str]:
            return sorted(_NOUNS[type(entries[slot])] for slot in slots)

        old, new = self.before.keys(), self.after.keys()
        done = {
            "Added": nouns(self.after, new - old) + ["history entry"] * len(self.restored_queries),
            "Altered": nouns(self.after, new & old),
            "Removed": nouns(self.before, old - new)
            + ["history entry"] * len(self.removed_queries),
        }
        sentences = [f"{verb} {', '.join(_counted(what))}." for verb, what in done.items() if what]
        for name, (was, now) in self.settings.items():
            values = "" if name == "expires_at" else f" from {json.dumps(was)} to {json.dumps(now)}"
            sentences.append(f"Changed {name}{values}.")
        return " ".join(sentences) or "Made the episode."


@dataclass(frozen=True)
class Reversal:
    """Its JSON is kept with a change."""

    entries: list[str]
    """The records of those that the change replaced or removed."""
    new_slots: list[str]
    settings: dict[str, Any]
    removed_queries: list[str]
    restored_queries: list[str]
    whole_labels: list[str]
    """Those that it renamed, merged or removed."""
    touched: list[str]
    """The names of the things that it altered."""
    needed: list[str]
    """Of the things that it rests on. Any number of changes may rest on the same."""

    @classmethod
    def of(cls, difference: Difference, whole_labels: Sequence[str]) -> Self:
        before, after = difference.before, difference.after
        queries = [*difference.removed_queries, *difference.restored_queries]
        touched = {*before, *after, *_pictures(before.values())}
        touched.update(f"setting:{name}" for name in difference.settings)
        touched.update(f"query:{query_id}" for query_id in queries)
        touched.update(f"name:{label}" for label in whole_labels)
        needed = {*_pictures(after.values()), *(f"name:{each}" for each in difference.labels())}
        if queries or any(isinstance(entry, Member) for entry in difference.entries):
            needed.add("setting:crop")
        if queries:
            needed.add("setting:keep_queries")
        return cls(
            entries=[entry.to_json() for entry in before.values()],
            new_slots=list(after.keys() - before.keys()),
            settings={name: old for name, (old, _) in difference.settings.items()},
            removed_queries=list(difference.removed_queries),
            restored_queries=list(difference.restored_queries),
            whole_labels=list(whole_labels),
            touched=list(touched),
            needed=list(needed - touched),
        )

    @classmethod
    def parse(cls, key: Key, text: str) -> Self:
        try:
            return cls(**json.loads(text))
        except (ValueError, TypeError) as error:
            raise damaged(key.id) from error

    def to_json(self) -> str:
        return json.dumps(vars(self), separators=(",", ":"))

    def obstacles(self, later: dict[str, "Reversal"]) -> list[str]:
        """The ids of those that altered what this touched or needed, or needed what it touched."""
        touched, involved = set(self.touched), {*self.touched, *self.needed}
        return [
            change_id
            for change_id, other in later.items()
            if not (involved.isdisjoint(other.touched) and touched.isdisjoint(other.needed))
        ]

    def change(self, key: Key, snapshot: Snapshot) -> Change:
        change = snapshot.change(parse_entries(key, self.entries), self.new_slots, **self.settings)
        return replace(
            change, removed_queries=self.restored_queries, restored_queries=self.removed_queries
        )


def _pictures(entries: Iterable[Entry]) -> Iterator[str]:
    """So that a picture is not put back beside itself, once it has come again under another id."""
    for entry in entries:
        if isinstance(entry, Member):
            purpose = "measured" if isinstance(entry, ValidationPicture) else "learned"
            yield f"{purpose}:{entry.sha256[:20]}:{entry.crop or ''}"


def _counted(nouns: Iterable[str]) -> Iterator[str]:
    for noun, count in Counter(nouns).items():
        plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
        yield f"{count:,} {noun if count == 1 else plural}"
