"""What this replica remembers of episodes. Any of it can be thrown away."""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from kenshot.episodes.snapshot import Snapshot
from kenshot.runtime.encoding import Floats
from kenshot.stores.store import Episode, Key
from kenshot.tagging.model import PreparedEpisode

# Python's own objects, roughly.
_ENTRY_BYTES, _LABEL_BYTES, _SUPPORT_BYTES = 2000, 120, 900


@dataclass
class Entry:
    episode: Episode | None = None
    snapshot: Snapshot | None = None
    features: dict[str, Floats] = field(default_factory=dict)
    """By copy id, so they hold for every version."""
    patches: OrderedDict[str, Floats] = field(default_factory=OrderedDict)
    """By copy id, the least recently used first."""
    prepared: dict[str, tuple[str, PreparedEpisode]] = field(default_factory=dict)
    """By scorer, with the version that each is of."""
    unshared: set[str] = field(default_factory=set)
    """The scorers whose prepared episode the store has not been given."""
    writing: asyncio.Lock = field(default_factory=asyncio.Lock)
    preparing: asyncio.Lock = field(default_factory=asyncio.Lock)
    encoding: asyncio.Lock = field(default_factory=asyncio.Lock)

    def prepared_at(self, version: str, scorer: str) -> PreparedEpisode | None:
        known_version, prepared = self.prepared.get(scorer, (None, None))
        return prepared if known_version == version else None

    @property
    def byte_count(self) -> int:
        return (
            _ENTRY_BYTES
            + (len(self.episode.labels) * _LABEL_BYTES if self.episode else 0)
            + (len(self.snapshot.supports) * _SUPPORT_BYTES if self.snapshot else 0)
            + sum(
                len(a) * next(iter(a.values())).nbytes for a in (self.features, self.patches) if a
            )
            + sum(prepared.byte_count for _, prepared in self.prepared.values())
        )


class Memory:
    """Keeps the most recently used episodes up to a limit, and always the last one."""

    def __init__(self, byte_limit: int) -> None:
        self.byte_limit = byte_limit
        self.byte_count = 0
        self._kept: OrderedDict[Key, tuple[Entry, int]] = OrderedDict()
        # An entry that is in use but not kept must still be the only one, for its locks' sake.
        self._in_use: WeakValueDictionary[Key, Entry] = WeakValueDictionary()

    def entry(self, key: Key) -> Entry:
        if key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key][0]
        return self._in_use.setdefault(key, Entry())

    def keep(self, key: Key, entry: Entry) -> None:
        """To be called whenever an entry has grown."""
        self.forget(key)
        size = entry.byte_count
        while self._kept and self.byte_count + size > self.byte_limit:
            self.forget(next(iter(self._kept)))
        self._kept[key] = entry, size
        self.byte_count += size

    def forget(self, key: Key) -> None:
        if key in self._kept:
            self.byte_count -= self._kept.pop(key)[1]
