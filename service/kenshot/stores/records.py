"""What a store keeps. Their JSON is part of the stored format."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from kenshot.errors import SetupError

FORMAT_VERSION = 1
# Letters of either case, digits, and three signs: safe in a URL, a Redis key and a file name.
ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$"


def check_format(found: int, place: str) -> None:
    if found > FORMAT_VERSION:
        raise SetupError(
            "newer_format",
            f"{place} was written by a newer Kenshot, in format {found}; this one reads up to "
            f"format {FORMAT_VERSION}. Upgrade Kenshot. Nothing was changed.",
        )


class Key(NamedTuple):
    namespace: str
    id: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.id}"

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*text.split("/"))


class _Record:
    def to_json(self) -> str:
        return json.dumps(vars(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls(**json.loads(text))


@dataclass(frozen=True)
class Episode(_Record):
    id: str
    version: str
    """Random, so that not even a store restored from a backup repeats one."""
    labels: Mapping[str, int]
    threshold: float
    scorer: str | None
    """None follows the model's default."""
    crop: str | None
    expires_at: float | None

    def has_expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= now


@dataclass(frozen=True)
class Support(_Record):
    id: str
    label: str
    file: str | None
    sha256: str
    """Of the original file."""
    crop: str | None
    """The part of the original that the copy shows."""
    copy_id: str
    """Names its copy and that copy's features. No other support ever has the same."""


@dataclass(frozen=True)
class Change:
    """One write, which holds only if the episode is still at `previous`."""

    previous: str | None
    """None for an episode that must not exist yet."""
    episode: Episode
    put: Sequence[Support] = ()
    removed: Sequence[str] = ()
    adopted_copies: Sequence[str] = ()
    """Staged so far, and all of them must still be."""
    released_copies: Sequence[str] = ()

    def log_entry(self) -> str | None:
        """The version before and the supports touched; None if reading all is as quick."""
        touched = [*(support.id for support in self.put), *self.removed]
        if self.previous is None or len(touched) > _MAX_LOGGED_SUPPORTS:
            return None
        return " ".join([self.previous, *touched])


LOG_LENGTH = 64
_MAX_LOGGED_SUPPORTS = 256


@dataclass(frozen=True)
class Update:
    """What brings a reader to the episode's present version."""

    episode: Episode
    supports: Sequence[Support]
    touched: Sequence[str] | None
    """The ids that `supports` replaces, or None if it is all that there are."""


class Staged(NamedTuple):
    copy_id: str
    copy: bytes
    features: bytes
