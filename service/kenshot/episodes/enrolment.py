"""Making episodes and adding supports. A request is stored whole or not at all."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from kenshot import metrics
from kenshot.episodes.features import COPIES_AT_ONCE, Features, pieces
from kenshot.episodes.options import EpisodeOptions, settings_for
from kenshot.episodes.repository import Repository
from kenshot.episodes.snapshot import OutdatedError, Snapshot
from kenshot.episodes.validation import Draft, Submission, draft, resolve
from kenshot.errors import ConflictError, KenshotError, TooLargeError
from kenshot.images.spool import Spool
from kenshot.runtime.encoder import Encoder
from kenshot.stores.store import Change, Episode, Key, Staged, Support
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
        self,
        repository: Repository,
        features: Features,
        encoder: Encoder,
        model: Model,
        max_supports: int,
    ) -> None:
        self._repository = repository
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
        is_vacant = self._repository.is_vacant
        if not episode_id and preferred_id and await is_vacant(Key(namespace, preferred_id)):
            episode_id = preferred_id
        key = Key(namespace, episode_id or secrets.token_hex(8))
        if not await is_vacant(key):
            raise _taken(key)
        blank = Episode(key.id, "", {}, DEFAULT_THRESHOLD, None, None, None)
        snapshot = Snapshot(replace(blank, **settings_for(blank, options, self._model)), {})
        async with self._upload(key, snapshot.episode, submissions) as upload:
            await self._stage(key, snapshot, upload)
            # Made again, so that a time to live runs from now and not from the upload's start.
            snapshot = Snapshot(replace(blank, **settings_for(blank, options, self._model)), {})
            try:
                return await self._commit(key, snapshot, upload)
            except OutdatedError:
                raise _taken(key) from None

    async def add(self, key: Key, submissions: Sequence[Submission]) -> Enrolled:
        episode = await self._repository.episode(key)

        async def attempt(snapshot: Snapshot) -> Enrolled:
            if snapshot.episode.crop != episode.crop:
                raise ConflictError("crop_changed", "The crop changed meanwhile. Send it again.")
            await self._stage(key, snapshot, upload)
            return await self._commit(key, snapshot, upload)

        async with self._upload(key, episode, submissions) as upload:
            # The slow part comes first, so that the attempt seldom has anything left to stage.
            await self._stage(key, await self._repository.snapshot(key), upload)
            async with self._repository.memory.entry(key).writing:
                return await self._repository.with_snapshot(key, attempt)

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
                        await asyncio.shield(
                            self._repository.store.unstage(key, list(upload.staged))
                        )

    async def _stage(self, key: Key, snapshot: Snapshot, upload: _Upload) -> None:
        async def encode(draft: Draft) -> Staged:
            copy = draft.copy.read()
            return Staged(draft.support.copy_id, copy, await self._features.encode(copy))

        needed = set(self._plan(snapshot, upload)[1].adopted_copies) - upload.staged
        drafts = [draft for draft in upload.drafts if draft.support.copy_id in needed]
        for piece in pieces(drafts, COPIES_AT_ONCE):
            with _STAGE.time():
                encoded = await self._encoder.map(encode, piece)
                upload.staged.update(staged.copy_id for staged in encoded)
                await self._repository.store.stage(key, self._encoder.spec.fingerprint, encoded)

    async def _commit(self, key: Key, snapshot: Snapshot, upload: _Upload) -> Enrolled:
        supports, change = self._plan(snapshot, upload)
        if change.put or change.previous is None:
            with _COMMIT.time():
                await self._repository.commit(key, change)
            upload.staged.difference_update(change.adopted_copies)
        pairs = zip(supports, upload.drafts, strict=True)
        created = (support.copy_id == draft.support.copy_id for support, draft in pairs)
        return Enrolled(change.episode, list(zip(supports, created, strict=True)))

    def _plan(self, snapshot: Snapshot, upload: _Upload) -> tuple[list[Support], Change]:
        supports = resolve(upload.drafts, snapshot.supports)
        new = {s.id: s for s in supports if s is not snapshot.supports.get(s.id)}
        change = snapshot.change(list(new.values()))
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
