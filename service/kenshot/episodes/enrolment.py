"""Making episodes and adding supports. A request is stored whole or not at all."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from kenshot import metrics
from kenshot.encoders.encoder import Encoder
from kenshot.episodes.features import COPIES_AT_ONCE, Features, pieces
from kenshot.episodes.intake import Draft, Submission, draft, resolve
from kenshot.episodes.ledger import Ledger
from kenshot.episodes.options import EpisodeOptions, settings_for
from kenshot.episodes.roster import OutdatedError, Roster
from kenshot.errors import ConflictError, KenshotError, TooLargeError
from kenshot.images.spool import Spool
from kenshot.stores.records import Change, Episode, Key, Staged, Support
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.model import Model

_COPY, _STAGE, _COMMIT = map(metrics.STAGE_SECONDS.labels, ("copy", "enrol", "commit"))


@dataclass(frozen=True)
class Enrolled:
    episode: Episode
    supports: list[tuple[Support, bool]]
    """In the order sent, each with whether this request stored it."""


@dataclass
class _Upload:
    drafts: list[Draft]
    staged: set[str]
    """The copies that are in the store and belong to no episode yet."""


class Enrolment:
    def __init__(
        self, ledger: Ledger, features: Features, encoder: Encoder, model: Model, max_supports: int
    ) -> None:
        self._ledger = ledger
        self._features = features
        self._encoder = encoder
        self._model = model
        self._max_supports = max_supports

    async def create(
        self,
        namespace: str,
        episode_id: str | None,
        options: EpisodeOptions,
        submissions: Sequence[Submission],
        preferred_id: str | None = None,
    ) -> Enrolled:
        """Without `episode_id`, under `preferred_id` if that is free, else under a new id."""
        is_vacant = self._ledger.is_vacant
        if not episode_id and preferred_id and await is_vacant(Key(namespace, preferred_id)):
            episode_id = preferred_id
        key = Key(namespace, episode_id or secrets.token_hex(8))
        if not await is_vacant(key):
            raise _taken(key)
        blank = Episode(key.id, "", {}, DEFAULT_THRESHOLD, None, None, None)
        roster = Roster(replace(blank, **settings_for(blank, options, self._model)), {})
        async with self._upload(key, roster.episode, submissions) as upload:
            await self._stage(key, roster, upload)
            # Made again, so that a time to live runs from now and not from the upload's start.
            roster = Roster(replace(blank, **settings_for(blank, options, self._model)), {})
            try:
                return await self._commit(key, roster, upload)
            except OutdatedError:
                raise _taken(key) from None

    async def add(self, key: Key, submissions: Sequence[Submission]) -> Enrolled:
        episode = await self._ledger.episode(key)

        async def attempt(roster: Roster) -> Enrolled:
            if roster.episode.crop != episode.crop:
                raise ConflictError("crop_changed", "The crop changed meanwhile. Send it again.")
            await self._stage(key, roster, upload)
            return await self._commit(key, roster, upload)

        async with self._upload(key, episode, submissions) as upload:
            # The slow part comes first, so that the attempt seldom has anything left to stage.
            await self._stage(key, await self._ledger.roster(key), upload)
            async with self._ledger.memory.entry(key).writing:
                return await self._ledger.with_roster(key, attempt)

    @contextlib.asynccontextmanager
    async def _upload(
        self, key: Key, episode: Episode, submissions: Sequence[Submission]
    ) -> AsyncIterator[_Upload]:
        with contextlib.closing(Spool()) as spool:
            with _COPY.time():
                upload = _Upload(await draft(submissions, episode, self._encoder, spool), set())
            try:
                yield upload
            finally:
                if upload.staged:
                    with contextlib.suppress(KenshotError):  # Then the sweeper will.
                        await asyncio.shield(self._ledger.store.unstage(key, list(upload.staged)))

    async def _stage(self, key: Key, roster: Roster, upload: _Upload) -> None:
        async def encode(draft: Draft) -> Staged:
            copy = draft.copy.read()
            return Staged(draft.support.copy_id, copy, await self._features.encode(copy))

        needed = set(self._plan(roster, upload)[1].adopted_copies) - upload.staged
        drafts = [draft for draft in upload.drafts if draft.support.copy_id in needed]
        for piece in pieces(drafts, COPIES_AT_ONCE):
            with _STAGE.time():
                encoded = await self._encoder.map(encode, piece)
                upload.staged.update(staged.copy_id for staged in encoded)
                await self._ledger.store.stage(key, self._encoder.spec.fingerprint, encoded)

    async def _commit(self, key: Key, roster: Roster, upload: _Upload) -> Enrolled:
        supports, change = self._plan(roster, upload)
        if change.put or change.previous is None:
            with _COMMIT.time():
                await self._ledger.commit(key, change)
            upload.staged.difference_update(change.adopted_copies)
        pairs = zip(supports, upload.drafts, strict=True)
        created = (support.copy_id == draft.support.copy_id for support, draft in pairs)
        return Enrolled(change.episode, list(zip(supports, created, strict=True)))

    def _plan(self, roster: Roster, upload: _Upload) -> tuple[list[Support], Change]:
        supports = resolve(upload.drafts, roster.supports)
        new = {s.id: s for s in supports if s is not roster.supports.get(s.id)}
        change = roster.change(list(new.values()))
        if (count := sum(change.episode.labels.values())) > self._max_supports:
            raise TooLargeError(
                "too_many_supports",
                f"The episode would have {count:,} supports, and the limit is "
                f"{self._max_supports:,} (KENSHOT_MAX_SUPPORTS).",
            )
        return supports, change


def _taken(key: Key) -> ConflictError:
    return ConflictError(
        "episode_exists",
        f"The id {key.id!r} is taken. Choose another, or add to that episode with "
        f"POST /v1/episodes/{key.id}/supports.",
    )
