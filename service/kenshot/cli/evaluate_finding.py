"""What `kenshot evaluate` does with photos that have boxes."""

import itertools
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from kenshot.cli.terminal import counted, print_table, progress
from kenshot.errors import BadPictureError, InvalidError
from kenshot.evaluation.finding import BOXES, Figures, Photo, measure, take_supports, usable_labels
from kenshot.tagging.answers import UNKNOWN, clean_label
from kenshot.tagging.detections import MOST_OBJECTS, FoundObject

if TYPE_CHECKING:
    from kenshot.tagger import Tagger

_AT_ONCE = 16


def enrol_from_boxes(
    tagger: "Tagger", photos: Sequence[Photo], named: Sequence[str], most: int | None
) -> list[Photo]:
    """The labels that are named, or else the commonest. Gives the photos that are left to judge."""
    usable = usable_labels(photos)
    labels = list(dict.fromkeys(map(clean_label, named))) or usable[:most]
    if (rare := set(labels) - set(usable)) or not labels:
        raise InvalidError(
            "invalid_set",
            f"A label must be in four photos, to give three supports and be searched for. In "
            f"{BOXES}, {f'{min(rare)!r} is not' if rare else 'none is'}. Or give --examples.",
        )
    supports, marked = take_supports(photos, labels)
    tagger.enrol(supports)
    return marked


def search(tagger: "Tagger", photos: Sequence[Photo]) -> list[list[FoundObject]]:
    """Every object, however unlikely, so that the photos can be ranked."""
    found, rest = [], iter(progress("Searching", photos))
    while pictures := [photo.picture for photo in itertools.islice(rest, _AT_ONCE)]:
        for result in tagger.find(pictures, threshold=1, max_objects=MOST_OBJECTS):
            if result.error:
                raise BadPictureError(result.error.code, f"{result.id}: {result.error.detail}")
            found.append(result.objects)
    return found


def report(tagger: "Tagger", photos: Sequence[Photo], as_json: bool) -> None:
    episode = tagger.episode
    labels = [label for label in episode.labels if label != UNKNOWN]
    figures = measure(photos, search(tagger, photos), labels, episode.threshold)
    if as_json:
        click.echo(json.dumps({"photos": len(photos), "labels": labels, **figures._asdict()}))
        return
    click.echo(f"{counted(len(photos), 'photo')}, {counted(len(labels), 'label')}, in percent:")
    print_table(
        (name.replace("_", " "), "-" if share is None else f"{100 * share:.1f}")
        for name, share in zip(Figures._fields, figures, strict=True)
    )
