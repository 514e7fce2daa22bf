"""What integer weights cost beside fp32: `python -m benchmarks.precision DATA/birds.zip`.

A processor without VNNI may need 7 bits. Their products cannot saturate, so any processor gives
the figures that such a one would.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.photos import by_label
from kenshot.images.picture import MAX_PIXELS
from kenshot.runtime import jobs
from kenshot.runtime.encoding import Encoding, Job, agreement, probe_features
from kenshot.runtime.graphs import Graphs
from kenshot.runtime.onnx_runtime import OnnxRuntime
from kenshot.runtime.torch_runtime import TorchRuntime, load_backbone
from kenshot.settings import Settings
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.examples import Examples
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model

WAYS = SHOTS = 5
QUERIES = 6
"""Of each label, and of as many other labels."""


def main(photo_set: Path) -> None:
    settings, groups = Settings.load(), list(by_label(photo_set).items())[: 2 * WAYS]
    model = Model.load(manifest := Manifest.find(settings.model))
    labels = [label for label, _ in groups[:WAYS] for _ in range(SHOTS)]
    photos = [photo for _, each in groups[:WAYS] for photo in each[:SHOTS]]
    photos += [photo for _, each in groups for photo in each[SHOTS:][:QUERIES]]

    def encoded(spec, precision):
        """The photos' features, and those of the pictures that each start is checked on."""
        runtime = (
            TorchRuntime(load_backbone(spec))
            if precision == "fp32"
            else OnnxRuntime(Graphs(spec, settings.cache_dir).for_cpu(precision))
        )
        seen = (jobs.pixels(x, None, MAX_PIXELS, Job(spec.query_view)).pixels for x in photos)
        features = np.stack([runtime.encode([pixels], 0)[0].features for pixels in seen])
        return features, probe_features(runtime, spec.size)

    def answers(parts):
        supports, queries = np.split(np.hstack([own for own, _ in parts]), [len(labels)])
        episode = model.prepare(model.default_scorer, Examples(labels, labels, supports[:, None]))
        return model.answer(episode, list(map(Encoding, queries)))

    exact = [encoded(spec, "fp32") for spec in manifest.encoders]
    for precision in "int8", "int7":
        parts = [encoded(spec, precision) for spec in manifest.encoders]
        for spec, own, full in zip(manifest.encoders, parts, exact, strict=True):
            cosines = [agreement(a[None], b[None]) for a, b in zip(own[0], full[0], strict=True)]
            print(
                f"{precision}, {spec.name}: on {len(photos)} photos a mean cosine of "
                f"{np.mean(cosines):.3f}, at least {min(cosines):.3f}; "
                f"{agreement(own[1], full[1]):.3f} in the check"
            )
        pairs = list(zip(answers(parts), answers(exact), strict=True))
        changed = sum(len({x.label_at(DEFAULT_THRESHOLD) for x in pair}) > 1 for pair in pairs)
        gap = np.mean([abs(one.unknown_score - other.unknown_score) for one, other in pairs])
        print(f"{precision}: {changed} of {len(pairs)} labels change, and a score by {gap:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo_set", type=Path, help="a folder or zip of labelled photos")
    main(parser.parse_args().photo_set)
