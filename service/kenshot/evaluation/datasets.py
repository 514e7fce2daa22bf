"""Labelled sets of pictures: read, split by class, and encoded as queries and as supports."""

import asyncio
import collections
import contextlib
import functools
import hashlib
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from kenshot.errors import BadPictureError, InvalidError
from kenshot.images.labelled import read_collection
from kenshot.images.picture import Picture
from kenshot.images.views import View
from kenshot.runtime.encoder import Encoder, EncoderOptions
from kenshot.runtime.encoding import Encoding, Floats
from kenshot.runtime.spec import EncoderSpec
from kenshot.tagging.answers import UNKNOWN

MIN_CLASSES = 2

Sets = Mapping[str, Sequence[Picture]]


class Split(NamedTuple):
    training: Sets
    held_out: Sets


def classes_of(pictures: Sequence[Picture]) -> list[list[Picture]]:
    """Neither counter-examples nor a label with one picture can show what a class has in common."""
    by_label = collections.defaultdict(list)
    for picture in pictures:
        by_label[str(picture.label)].append(picture)
    return [each for label, each in by_label.items() if len(each) > 1 and label.lower() != UNKNOWN]


def hold_out(sets: Sets, share: float, seed: int) -> Split:
    """That share of each set's classes, and at least two unless the share is 0."""
    training, held_out = {}, {}
    for name, pictures in sets.items():
        classes = classes_of(pictures)
        count = max(MIN_CLASSES, round(share * len(classes))) if share else 0
        if len(classes) < count + MIN_CLASSES:
            raise InvalidError(
                "too_few_labels",
                f"{name} has {len(classes)} labels with two pictures or more. Training needs "
                f"{MIN_CLASSES}, beside the {count} that are held out (--held-out).",
            )
        order = np.random.default_rng(seed).permutation(len(classes))
        training[name] = [picture for number in order[count:] for picture in classes[number]]
        if count:
            held_out[name] = [picture for number in order[:count] for picture in classes[number]]
    return Split(training, held_out)


class FeatureCache:
    """Each entry is kept as it arrives, so an interrupted run loses nothing."""

    def __init__(self, cache_dir: Path) -> None:
        folder = cache_dir / "features"
        folder.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(folder / "features.db", timeout=60, isolation_level=None)
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS features"
            "(view TEXT, picture TEXT, features BLOB, PRIMARY KEY (view, picture))"
        )

    def get(self, view: str, picture: str) -> Floats | None:
        """By the view's fingerprint and the picture's SHA-256."""
        row = self._database.execute(
            "SELECT features FROM features WHERE view = ? AND picture = ?", (view, picture)
        ).fetchone()
        return np.frombuffer(row[0], np.float32) if row else None

    def put(self, view: str, picture: str, features: Floats) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO features VALUES (?, ?, ?)", (view, picture, features.tobytes())
        )

    def close(self) -> None:
        self._database.close()


Rows = NDArray[np.int64]


@dataclass(frozen=True)
class EncodedSet:
    name: str
    labels: Rows
    """(pictures,): every number below the count of labels occurs."""
    queries: Floats
    """(pictures, embed_dim)"""
    supports: Floats
    """(pictures, views, embed_dim)"""
    patches: NDArray[np.float16]
    """(pictures, patches, patch embed_dim); without patches unless they were asked for."""

    @functools.cached_property
    def rows_by_label(self) -> list[Rows]:
        order = self.labels.argsort(stable=True)
        return np.split(order, np.bincount(self.labels).cumsum()[:-1])

    @classmethod
    def pooled(cls, sets: Sequence[Self]) -> Self:
        """One set, with the pictures and labels of each in turn."""
        firsts = np.cumsum([0, *(len(each.rows_by_label) for each in sets)])
        return cls(
            "pooled",
            np.concatenate(
                [each.labels + first for each, first in zip(sets, firsts, strict=False)]
            ),
            np.concatenate([each.queries for each in sets]),
            np.concatenate([each.supports for each in sets]),
            np.concatenate([each.patches for each in sets]),
        )


def read_sets(
    paths: Sequence[Path], per_label: int | None = None, labels: int | None = None
) -> dict[str, list[Picture]]:
    """Each folder or zip by its name, with the first `per_label` pictures of its first `labels`."""
    sets: dict[str, list[Picture]] = {}
    for path in paths:
        name = path.resolve().stem
        if name in sets:
            raise InvalidError("invalid_set", f"Two sets are named {name}. Rename one.")
        by_label = collections.defaultdict(list)
        for picture in read_collection(path).pictures:
            if picture.label is not None:
                by_label[picture.label].append(picture)
        if len(by_label) < 2:
            raise InvalidError(
                "invalid_set",
                f"{path} has pictures of {len(by_label)} labels, and at least 2 are needed. "
                "Put each label's pictures in a folder named for it.",
            )
        kept = list(by_label.values())[:labels]
        sets[name] = [picture for pictures in kept for picture in pictures[:per_label]]
    return sets


def encode_sets(
    spec: EncoderSpec,
    sets: Mapping[str, Sequence[Picture]],
    options: EncoderOptions | None = None,
    patches: bool = False,
) -> list[EncodedSet]:
    """Encodes what the cache lacks. Patches are too large to cache, and are made each time."""
    options = options or EncoderOptions()
    views = {view: spec.fingerprint_of(view) for view in (spec.query_view, *spec.support_views)}
    pictures = {name: [(_digest(each), each) for each in sets[name]] for name in sets}
    by_digest = {digest: picture for each in pictures.values() for digest, picture in each}
    encodings: dict[tuple[str, View], Encoding] = {}
    jobs = []
    with contextlib.closing(FeatureCache(options.cache_dir)) as cache:
        for digest in by_digest:
            for view, fingerprint in views.items():
                with_patches = patches and view == spec.query_view
                if with_patches or (features := cache.get(fingerprint, digest)) is None:
                    jobs.append((digest, view, with_patches))
                else:
                    encodings[digest, view] = Encoding(features, np.empty((0, 0), np.float32))

        async def encode_all() -> None:
            async def encode(job: tuple[str, View, bool]) -> None:
                digest, view, with_patches = job
                try:
                    encoding = await encoder.encode(by_digest[digest], view, with_patches)
                except BadPictureError as error:
                    detail = f"{by_digest[digest].name}: {error.detail}"
                    raise BadPictureError(error.code, detail) from error
                cache.put(views[view], digest, encoding.features)
                encodings[digest, view] = encoding
                progress.update()

            async with Encoder(spec, options).running() as encoder:
                with tqdm(desc="Encoding", total=len(jobs), disable=None, leave=False) as progress:
                    await encoder.map(encode, jobs)

        if jobs:
            asyncio.run(encode_all())
    return [_assembled(name, each, spec, encodings) for name, each in pictures.items()]


def _digest(picture: Picture) -> str:
    return hashlib.sha256(picture.read()).hexdigest()


def _assembled(
    name: str,
    pictures: Sequence[tuple[str, Picture]],
    spec: EncoderSpec,
    encodings: Mapping[tuple[str, View], Encoding],
) -> EncodedSet:
    queries = [encodings[digest, spec.query_view] for digest, _ in pictures]
    supports = [
        [encodings[digest, view].features for view in spec.support_views] for digest, _ in pictures
    ]
    patches = [query.patches if query.patches.size else np.empty((0, 0)) for query in queries]
    return EncodedSet(
        name,
        np.unique([str(picture.label) for _, picture in pictures], return_inverse=True)[1],
        np.array([query.features for query in queries]),
        np.array(supports),
        np.array(patches, np.float16),
    )
