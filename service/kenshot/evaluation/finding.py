"""How well objects are found, in photos that have boxes."""

import collections
import json
import zipfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, TypeAdapter

from kenshot.errors import InvalidError
from kenshot.images import zips
from kenshot.images.labelled import list_collection
from kenshot.images.picture import Crop, Picture
from kenshot.tagging.answers import UNKNOWN, clean_label
from kenshot.tagging.detections import FoundObject

BOXES = "boxes.json"
GOOD_OVERLAP = 0.5

# A rare label gives fewer supports, so that some of its photos are left to search.
_SHOTS, _FEW_SHOTS, _COMMON = 5, 3, 10


class Thing(NamedTuple):
    label: str
    box: Crop


class Photo(NamedTuple):
    picture: Picture
    things: Sequence[Thing]
    """All that it shows of the labels. It may list others too."""
    enrolled: frozenset[str] = frozenset()
    """The labels that it has given a support, and is therefore not judged on."""


class Figures(NamedTuple):
    """Shares from 0 to 1, or None where there is nothing to count."""

    precision: float | None
    recall: float | None
    f1: float | None
    """These three are of the question which labels each photo shows."""
    mean_average_precision: float | None
    """Of the photos, ranked for each label by its surest object."""
    unrelated_accepted: float | None
    """Of the photos that show none of the labels, those that get any object."""
    boxes_right: float | None
    """Of the labels rightly found, those whose surest box has a `GOOD_OVERLAP` with a true one."""
    box_precision: float | None
    box_recall: float | None
    box_f1: float | None
    """These three are of things: each is found by one box of its label with a `GOOD_OVERLAP`."""
    count_error: float | None
    """How far each photo's count of each label is off, in all, as a share of the things."""


class _Entry(BaseModel):
    label: str
    box: tuple[float, float, float, float]


def read_photos(path: Path, zip_encoding: str | None = None) -> list[Photo] | None:
    """None unless the folder or zip holds a `BOXES`. A photo that it leaves out shows nothing."""
    collection = list_collection(path, zip_encoding)
    files = [name for name in collection.skipped if Path(name).name == BOXES]
    if not files:
        return None
    file = min(files, key=len)
    pictures = {each.name: each for each in collection.pictures}
    folder = file.removesuffix(BOXES)
    listed = _parse(Path(file).read_bytes() if path.is_dir() else _unzip(path, file, zip_encoding))
    things = {folder + name: own for name, own in listed.items()}
    if missing := things.keys() - pictures.keys():
        raise InvalidError("invalid_set", f"{BOXES} lists {min(missing)}, which is not in {path}.")
    return [Photo(picture, things.get(name, [])) for name, picture in pictures.items()]


def usable_labels(photos: Sequence[Photo]) -> list[str]:
    """Those that are in enough photos to give supports and be searched for, the commonest first."""
    counts = collections.Counter(
        label for photo in photos for label in sorted({each.label for each in photo.things})
    )
    return [label for label, n in counts.most_common() if n > _FEW_SHOTS and label != UNKNOWN]


def take_supports(
    photos: Sequence[Photo], labels: Collection[str]
) -> tuple[list[Picture], list[Photo]]:
    """Each label's largest boxes, at most one from a photo; and the photos, marked accordingly."""
    supports, marked = [], list(photos)
    for label in labels:
        boxes = [
            (max(own, key=lambda box: box.area), row)
            for row, photo in enumerate(photos)
            if (own := [each.box for each in photo.things if each.label == label])
        ]
        boxes.sort(key=lambda each: -each[0].area)
        for box, row in boxes[: _SHOTS if len(boxes) >= _COMMON else _FEW_SHOTS]:
            supports.append(replace(photos[row].picture, label=label, crop=box))
            marked[row] = marked[row]._replace(enrolled=marked[row].enrolled | {label})
    return supports, marked


def measure(
    photos: Sequence[Photo],
    found: Sequence[Sequence[FoundObject]],
    labels: Sequence[str],
    threshold: float,
) -> Figures:
    """found: by photo, at a threshold of 1, the surest first"""
    is_judged = np.zeros((len(photos), len(labels)), bool)
    counts = np.zeros((4, *is_judged.shape), int)
    scores = np.full(is_judged.shape, np.inf)
    for row, (photo, objects) in enumerate(zip(photos, found, strict=True)):
        for column, label in enumerate(labels):
            place, own = (row, column), [each for each in objects if each.label == label]
            boxes = [Crop(**dict(each.box)) for each in own if each.unknown_score <= threshold]
            true_boxes = [thing.box for thing in photo.things if thing.label == label]
            is_judged[place] = label not in photo.enrolled
            scores[place] = own[0].unknown_score if own else np.inf
            counts[:, row, column] = (
                len(true_boxes),
                len(boxes),
                _hits(boxes, true_boxes),
                _hits(boxes[:1], true_boxes),
            )
    is_there = counts[0] > 0
    things, said, hits, surest_hits = counts * is_judged
    is_said, is_wanted = said > 0, things > 0
    is_right, is_unrelated = is_said & is_wanted, ~is_there.any(1)
    precisions = [
        _average_precision(own[judged], wanted[judged])
        for own, wanted, judged in zip(scores.T, is_wanted.T, is_judged.T, strict=True)
        if wanted.any()
    ]
    return Figures(
        _share(is_right.sum(), is_said.sum()),
        _share(is_right.sum(), is_wanted.sum()),
        _share(2 * is_right.sum(), is_said.sum() + is_wanted.sum()),
        _share(sum(precisions), len(precisions)),
        _share(is_said[is_unrelated].any(1).sum(), is_unrelated.sum()),
        _share(surest_hits.sum(), is_right.sum()),
        _share(hits.sum(), said.sum()),
        _share(hits.sum(), things.sum()),
        _share(2 * hits.sum(), said.sum() + things.sum()),
        _share(abs(said - things).sum(), things.sum()),
    )


def _hits(boxes: Sequence[Crop], true_boxes: Sequence[Crop]) -> int:
    """Each box in turn takes the true one that it overlaps most, of those that are left."""
    left = list(true_boxes)
    for box in boxes:
        if left and box.overlap(nearest := max(left, key=box.overlap)) >= GOOD_OVERLAP:
            left.remove(nearest)
    return len(true_boxes) - len(left)


def _average_precision(scores: np.ndarray, is_wanted: np.ndarray) -> float:
    """Photos with equal scores, such as all those without the label, are ranked together."""
    return float(np.mean([is_wanted[scores <= score].mean() for score in scores[is_wanted]]))


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _unzip(path: Path, name: str, zip_encoding: str | None) -> bytes:
    with zipfile.ZipFile(path) as archive:
        info = next(info for info, own, _ in zips.members(archive, zip_encoding) if own == name)
        return zips.unpack(archive, info)


def _parse(text: bytes) -> dict[str, list[Thing]]:
    try:
        # Through `json`, which reads the encodings that Windows' editors save.
        listed = TypeAdapter(dict[str, list[_Entry]]).validate_python(json.loads(text))
        return {
            name: [Thing(clean_label(x.label), Crop.parse(str(Crop(*x.box)))) for x in entries]
            for name, entries in listed.items()
        }
    except (ValueError, InvalidError) as error:
        raise InvalidError(
            "invalid_set",
            f'{BOXES} is not like {{"a.jpg": [{{"label": "cat", "box": [x, y, w, h]}}]}},'
            f" in fractions of the upright photo. {error}",
        ) from error
