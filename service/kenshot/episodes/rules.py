"""What no change may lead to, whichever way it comes about."""

from dataclasses import dataclass

from kenshot.episodes.labels import check_labels
from kenshot.episodes.options import require_words, scorer_of
from kenshot.episodes.repository import Repository
from kenshot.errors import ConflictError, TooLargeError
from kenshot.settings import Settings
from kenshot.stores.store import Change, Episode, Key, LabelRecord, Snapshot, texts_by_copy
from kenshot.tagging.model import Model


@dataclass
class Rules:
    _repository: Repository
    _model: Model
    _settings: Settings

    async def check(self, key: Key, snapshot: Snapshot, change: Change) -> None:
        self._check_counts(snapshot.episode, change.episode)
        self._check_labels(snapshot, change)
        await self._check_history(key, snapshot.episode, change.episode)

    def _check_counts(self, old: Episode, new: Episode) -> None:
        settings, samples = self._settings, (old.sample_count, new.sample_count)
        labelled = tuple(episode.picture_count - episode.sample_count for episode in (old, new))
        both = "supports and validation pictures" if new.validation_count else "supports"
        for kind, what, (before, count), limit in (
            ("supports", both, labelled, settings.max_supports),
            ("samples", "samples", samples, settings.max_samples),
        ):
            if count > max(limit, before):
                raise TooLargeError(
                    f"too_many_{kind}",
                    f"The episode would have {count:,} {what}, and the limit is {limit:,} "
                    f"(KENSHOT_MAX_{kind.upper()}).",
                )

    def _check_labels(self, snapshot: Snapshot, change: Change) -> None:
        put = [entry for entry in change.put if isinstance(entry, LabelRecord)]
        has_new_scorer = change.episode.scorer != snapshot.episode.scorer
        if not (put or has_new_scorer):
            return
        touched = set(change.touched)
        records = put + [r for slot, r in snapshot.label_records.items() if slot not in touched]
        check_labels(records)
        has_new_texts = not texts_by_copy(put).keys().isdisjoint(change.adopted_copies)
        if has_new_texts or (has_new_scorer and texts_by_copy(records)):
            require_words(self._model, scorer_of(change.episode, self._model))

    async def _check_history(self, key: Key, old: Episode, new: Episode) -> None:
        """Queries that were cut to a former crop would become supports unlike any later query."""
        if old.crop in (None, new.crop) or not new.keep_queries:
            return
        if any(query.crop == old.crop for query in await self._repository.history(key, None)):
            raise ConflictError(
                "crop_fixed",
                f"The history holds queries of which only the crop {old.crop} is stored, so they "
                "cannot take another. To drop them and change the crop, also set `keep_queries` to "
                "0. Then turn the history on again.",
            )
