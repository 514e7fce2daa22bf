"""What the image sets' labels are called. The broad names are model-labelled."""

import re
from collections.abc import Sequence
from pathlib import Path

from kenshot.evaluation.datasets import Names, read_names, read_sets

NUMBERED = "names.json"
"""In the folder of image sets: by set and label, the names that the sets' authors gave."""

KINDS = {
    "birds": {
        **{x: x for x in ("warbler", "sparrow", "tern", "gull", "oriole", "pelican", "woodpecker")},
        "bird": ".",
        "animal": ".",
    },
    "flowers": {"flower": "^(?!ball moss)"},
    "cars": {"car": ".", "vehicle": "."},
    "cifar10": {
        "car": "automobile",
        "animal": "bird|cat|deer|dog|frog|horse",
        "vehicle": "airplane|automobile|ship|truck",
    },
    "clothing": {"clothes": "."},
    "objects": {
        **{x: x for x in ("apple", "car", "cow", "cup", "dog", "horse", "pear", "tomato")},
        "animal": "cow|dog|horse",
        "vehicle": "car",
    },
    "grocery": {
        "milk": "milk$",
        "yoghurt": "ghurt",
        "juice": "juice|tropicana",
        "apple": "granny|pink lady",
        "pear": "anjou|conference|kaiser",
        "melon": "melon|cantaloupe",
        "bell pepper": "pepper",
        "potato": "potato",
        "tomato": "tomato",
    },
    "scenes": {
        "room": "room|kitchen|office",
        "landscape": "coast|forest|mountain|country",
        "city": "city|street|building",
    },
    "miniimagenet-train": {
        "dog": "hound|saluki|setter|komondor|boxer|mastiff|bulldog|newfoundland|poodle",
        "bird": "finch|robin|toucan",
    },
    "miniimagenet-val": {
        "dog": "hound",
        "bird": "goose",
        "animal": "hound|goose|wolf|meerkat|beetle",
        "vehicle": "truck|catamaran",
        "clothes": "miniskirt|poncho",
    },
    "miniimagenet-test": {"dog": "retriever|malamute|dalmatian"},
}
"""By set and broad name: a pattern of the names within it."""
WITHOUT_NAMES = "cars", "objects"
"""Their labels mean nothing, so they have only broad names."""


def names_of(data: Path, sets: Sequence[str]) -> Names:
    given, names = read_names(data / NUMBERED), {}
    for name, pictures in read_sets([data / f"{each}.zip" for each in sets], 1).items():
        names[name] = {}
        for label in (each.label for each in pictures):
            (own,) = given.get(name, {}).get(label) or [_in_words(name, label)]
            kinds = [x for x, y in KINDS.get(name, {}).items() if re.search(y, own.lower())]
            names[name][label] = list(dict.fromkeys([own] * (name not in WITHOUT_NAMES) + kinds))
    return names


def _in_words(name: str, label: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", re.sub(r"^\d+\.", "", label)).lower()
    return f"a {spaced} texture" if name == "textures" else spaced
