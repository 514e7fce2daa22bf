"""Classes to train on, and classes to judge the training by."""

import collections
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kenshot.errors import InvalidError
from kenshot.images.picture import Picture
from kenshot.tagging.labels import UNKNOWN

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
