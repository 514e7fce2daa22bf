"""Labelled sets of pictures: read, split by class, and encoded as queries and as supports."""

import asyncio
import collections
import contextlib
import functools
import hashlib
import itertools
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter
from tqdm import tqdm

from kenshot.errors import BadPictureError, InvalidError
from kenshot.images.labelled import read_collection
from kenshot.images.labels import LabelFrom
from kenshot.images.picture import Picture
from kenshot.images.views import View
from kenshot.runtime.encoder import Encoder, EncoderOptions
from kenshot.runtime.encoding import Encoding, Floats
from kenshot.runtime.feature_cache import FeatureCache
from kenshot.runtime.spec import EncoderSpec
from kenshot.runtime.text import TextEncoder, TextSpec
from kenshot.tagging.answers import UNKNOWN
from kenshot.tagging.examples import PatchReader

log = logging.getLogger(__name__)

MIN_CLASSES = 2
_PATCHES_KEPT = 2000  # Pictures' worth, of up to half a megabyte each.

Sets = Mapping[str, Sequence[Picture]]
Names = Mapping[str, Mapping[str, Sequence[str]]]
"""By set and label: what the label is called, and then any broader kinds that it is one of."""


class Split(NamedTuple):
    training: Sets
    held_out: Sets


def classes_of(pictures: Sequence[Picture]) -> list[list[Picture]]:
    """Neither counter-examples nor a label with one picture can show what a class has in common."""
    groups = _by_label(pictures).items()
    return [each for label, each in groups if len(each) > 1 and label.lower() != UNKNOWN]


def _by_label(pictures: Sequence[Picture]) -> dict[str, list[Picture]]:
    groups = collections.defaultdict(list)
    for picture in pictures:
        if picture.label is not None:
            groups[picture.label].append(picture)
    return groups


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
        training[name] = [
            picture for number in sorted(order[count:]) for picture in classes[number]
        ]
        if count:
            held_out[name] = [picture for number in order[:count] for picture in classes[number]]
    return Split(training, held_out)


Rows = NDArray[np.int64]


class Class(NamedTuple):
    """The rows that a label's supports, and its queries, are drawn from. They may be the same."""

    supports: Rows
    queries: Rows


class Pool:
    """Pictures by row: those of some sets, and any that are made up from them."""

    def __init__(
        self, sets: Sets, queries_from: Sequence[Picture] = (), names: Names | None = None
    ) -> None:
        """queries_from: pictures of the same labels from another source"""
        self.pictures: list[Picture] = []
        self.names: list[tuple[int, ...]] = []
        """By row: the `texts` that name its class, the narrowest first."""
        self.texts: dict[str, int] = {}
        asked = {label: self.add(each) for label, each in _by_label(queries_from).items()}
        if asked:
            _check_labels_match(sets, set(asked))
        self.classes = {
            name: [
                self._class(each, asked.get(label), (names or {}).get(name, {}).get(label, ()))
                for label, each in _by_label(pictures).items()
                if label in asked or not asked
            ]
            for name, pictures in sets.items()
        }

    def _class(
        self, pictures: Sequence[Picture], queries: Rows | None, names: Sequence[str]
    ) -> Class:
        rows = self.add(pictures, tuple(map(self.text, names)))
        return Class(rows, rows if queries is None else queries)

    def add(self, pictures: Sequence[Picture], names: tuple[int, ...] = ()) -> Rows:
        self.pictures += pictures
        self.names += [names] * len(pictures)
        return np.arange(len(self.pictures) - len(pictures), len(self.pictures))

    def text(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))


def _check_labels_match(sets: Sets, asked: set[str]) -> None:
    for name, pictures in sets.items():
        labels = _by_label(pictures).keys()
        if len(labels & asked) < MIN_CLASSES:
            raise InvalidError(
                "invalid_set",
                f"{name} and --queries-from have {len(labels & asked)} labels in common, and at "
                f"least {MIN_CLASSES} are needed. Give a label's folder the same name in both.",
            )
        if lacking := labels - asked:
            log.warning(
                "%d labels of %s have no queries and are left out, such as %s.",
                *(len(lacking), name, min(lacking)),
            )


@contextlib.contextmanager
def naming(picture: Picture) -> Iterator[None]:
    """So that the error of a bad picture says which of a set's it is."""
    try:
        yield
    except BadPictureError as error:
        raise BadPictureError(error.code, f"{picture.name}: {error}") from error


@dataclass(frozen=True)
class Encoded:
    """Pictures by row."""

    queries: Floats
    """(pictures, features), in every look"""
    supports: Floats
    """(pictures, views, features)"""
    patches: NDArray[np.float16]
    """(pictures, patches, patch_dim); without patches unless they were asked for."""
    texts: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32))
    """(texts, embed_dim)"""


def read_sets(
    paths: Sequence[Path],
    per_label: int | None = None,
    labels: int | None = None,
    label_from: LabelFrom | None = None,
    zip_encoding: str | None = None,
) -> dict[str, list[Picture]]:
    """Each folder or zip by its name, with the first `per_label` pictures of its first `labels`."""
    sets: dict[str, list[Picture]] = {}
    for path in paths:
        name = path.resolve().stem
        if name in sets:
            raise InvalidError("invalid_set", f"Two sets are named {name}. Rename one.")
        by_label = _by_label(read_collection(path, label_from, zip_encoding).pictures)
        if len(by_label) < MIN_CLASSES:
            raise InvalidError(
                "invalid_set",
                f"{path} has pictures of {len(by_label)} labels, and at least {MIN_CLASSES} are "
                "needed. Put each label's pictures in a folder named for it.",
            )
        kept = list(by_label.values())[:labels]
        sets[name] = [picture for pictures in kept for picture in pictures[:per_label]]
    return sets


def encode_all(
    specs: Sequence[EncoderSpec],
    pictures: Sequence[Picture],
    options: EncoderOptions | None = None,
    patches: bool = False,
) -> Encoded:
    """As queries and as supports, by each encoder. Patches are the first encoder's."""
    options = options or EncoderOptions()
    parts = [_encode(spec, pictures, options, patches and spec is specs[0]) for spec in specs]
    own, others = zip(*(np.split(x.queries, [x.supports.shape[2]], 1) for x in parts), strict=True)
    return Encoded(
        np.concatenate(own + others, axis=-1),
        np.concatenate([part.supports for part in parts], axis=-1),
        parts[0].patches,
    )


def read_names(path: Path) -> Names:
    try:
        names = TypeAdapter(dict[str, dict[str, str | list[str]]]).validate_python(
            json.loads(path.read_bytes())
        )
    except ValueError as error:
        raise InvalidError(
            "invalid_set", f"{path} must hold, by set and label, a name or a list of them. {error}"
        ) from error
    return {
        x: {y: [z] if isinstance(z, str) else z for y, z in own.items()} for x, own in names.items()
    }


def embed_texts(spec: TextSpec, texts: Sequence[str], options: EncoderOptions) -> Floats:
    """Embeds what the cache lacks. result: (texts, embed_dim)"""
    with contextlib.closing(FeatureCache(options.cache_dir, options.feature_cache_bytes)) as cache:
        found = {text: cache.get(spec.fingerprint, text) for text in texts}
        if missing := [text for text in texts if found[text] is None]:
            for text, embedding in zip(missing, TextEncoder(spec).embed(missing), strict=True):
                found[text] = embedding.tobytes()
                cache.put(spec.fingerprint, text, embedding.tobytes())
    return np.array([np.frombuffer(found[text] or b"", np.float32) for text in texts])


@contextlib.contextmanager
def reading_patches(
    spec: EncoderSpec, pictures: Sequence[Picture], options: EncoderOptions
) -> Iterator[PatchReader]:
    """They are too large to keep for a whole set, so each is encoded when it is wanted."""
    stack = contextlib.AsyncExitStack()

    @functools.cache
    def encoder() -> Encoder:
        return runner.run(stack.enter_async_context(Encoder([spec], options).running()))

    @functools.lru_cache(_PATCHES_KEPT)
    def patches(row: int, size: int) -> NDArray[np.float16]:
        return runner.run(encoder().patches(pictures[row], size)).astype(np.float16)

    with asyncio.Runner() as runner:
        try:
            yield lambda rows, size: [patches(row, size).astype(np.float32) for row in rows]
        finally:
            runner.run(stack.aclose())


def _encode(
    spec: EncoderSpec, pictures: Sequence[Picture], options: EncoderOptions, patches: bool
) -> Encoded:
    """Encodes what the cache lacks. Patches are too large to cache, and are made each time."""
    as_query = [View(look.size) for look in spec.looks]
    views = {view: spec.fingerprint_of(view) for view in (*as_query, *spec.support_views)}
    digests = [hashlib.sha256(picture.read()).hexdigest() for picture in pictures]
    by_digest = dict(zip(digests, pictures, strict=True))
    found: dict[tuple[str, View], Encoding] = {}

    async def encode(encoder: Encoder, job: tuple[str, View]) -> None:
        digest, view = job
        with naming(picture := by_digest[digest]):
            found[job] = await encoder.encode(
                picture, spec, view, patches and view == spec.query_view
            )
        cache.put(views[view], digest, found[job].features.tobytes())
        progress.update()

    async def encode_missing() -> None:
        async with Encoder([spec], options).running() as encoder:
            await encoder.map(functools.partial(encode, encoder), missing)

    with contextlib.closing(FeatureCache(options.cache_dir, options.feature_cache_bytes)) as cache:
        for digest, view in (jobs := list(itertools.product(by_digest, views))):
            is_cached = not (patches and view == spec.query_view)
            if is_cached and (features := cache.get(views[view], digest)) is not None:
                found[digest, view] = Encoding(np.frombuffer(features, np.float32))
        if missing := [job for job in jobs if job not in found]:
            with tqdm(desc="Encoding", total=len(missing), disable=None, leave=False) as progress:
                asyncio.run(encode_missing())
    queries, supports = (
        np.array([[found[digest, view].features for view in own] for digest in digests])
        for own in (as_query, spec.support_views)
    )
    grids = [found[digest, spec.query_view].patches for digest in digests]
    grids = [each if each.size else np.empty((0, 0), np.float32) for each in grids]
    return Encoded(queries.reshape(len(digests), -1), supports, np.array(grids, np.float16))
