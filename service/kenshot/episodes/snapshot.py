"""An episode with its supports, at one version."""

import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from kenshot.errors import KenshotError, NotFoundError
from kenshot.stores.store import Change, Episode, Support, Update


class OutdatedError(Exception):
    """The store has moved on from the snapshot in hand, so the work must be done again."""


@dataclass(frozen=True)
class Snapshot:
    episode: Episode
    supports: Mapping[str, Support]

    @classmethod
    def after(cls, update: Update, before: Self | None) -> Self:
        supports = {}
        if before and update.touched is not None:
            supports = dict(before.supports)
            for support_id in update.touched:
                supports.pop(support_id, None)
        supports.update((support.id, support) for support in update.supports)
        if len(supports) != sum(update.episode.labels.values()):
            raise damaged(update.episode.id)
        return cls(update.episode, supports)

    def support(self, support_id: str) -> Support:
        if support_id not in self.supports:
            raise NotFoundError(
                "support_not_found",
                f"The episode {self.episode.id!r} has no support {support_id!r}.",
            )
        return self.supports[support_id]

    def with_label(self, label: str) -> list[Support]:
        if label not in self.episode.labels:
            raise NotFoundError(
                "label_not_found", f"The episode {self.episode.id!r} has no label {label!r}."
            )
        return [support for support in self.supports.values() if support.label == label]

    def in_order(self) -> list[Support]:
        """By id, so that nothing depends on the order of enrolment."""
        return [self.supports[support_id] for support_id in sorted(self.supports)]

    def change(
        self, put: Sequence[Support] = (), removed: Sequence[str] = (), **settings: Any
    ) -> Change:
        """The write that would put and remove those supports, and alter those settings."""
        touched = [*(support.id for support in put), *removed]
        old = [self.supports[support_id] for support_id in touched if support_id in self.supports]
        labels = Counter(self.episode.labels)
        labels.update(support.label for support in put)
        labels.subtract(support.label for support in old)
        old_copies, new_copies = ({support.copy_id for support in side} for side in (old, put))
        counts = {label: count for label, count in sorted(labels.items()) if count}
        return Change(
            self.episode.version or None,
            replace(self.episode, version=secrets.token_hex(12), labels=counts, **settings),
            put,
            removed,
            adopted_copies=list(new_copies - old_copies),
            released_copies=list(old_copies - new_copies),
        )


def damaged(episode_id: str) -> KenshotError:
    return KenshotError(
        "episode_damaged",
        f"Part of the episode {episode_id!r} is missing from the store. "
        "Restore a backup, or delete the episode and enrol it again.",
    )
