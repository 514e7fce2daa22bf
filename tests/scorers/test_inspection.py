from dataclasses import replace

import numpy as np
import pytest

from kenshot.images.patch_pixels import PIXEL_DIM
from kenshot.runtime.encoding import Encoding
from kenshot.scorers.inspection import STUDIED
from kenshot.scorers.surveys import Scale
from kenshot.tagging.examples import PreparedEpisode
from tests.encoded import MODEL, clusters, examples

SURFACE = np.random.default_rng(0).normal(size=(256, 32 + PIXEL_DIM))


def part(seed):
    """The patches of one more part like the rest."""
    patches = SURFACE + 0.4 * np.random.default_rng([1, seed]).normal(size=SURFACE.shape)
    patches[:, -PIXEL_DIM:] = 0.5 + patches[:, -PIXEL_DIM:] / 10
    return patches.astype(np.float32)


def episode_of(parts, labels=1):
    supports = examples(clusters(labels, len(parts) // labels))
    return replace(supports, patches=lambda rows, _: [parts[n] for n in rows])


def answer(supports, patches):
    query = Encoding(clusters(1, 1)["label 0"][0, 0], patches)
    return MODEL.answer(MODEL.prepare("inspect", supports), [query], 3, supports.patches)[0]


def usual_gap(parts):
    (prepared,) = MODEL.prepare("inspect", episode_of(parts)).by_examiner
    return float(Scale.within(prepared.summary).levels[0, 0, 0, 0].exp())


def test_supports_that_are_there_twice_do_not_shrink_the_scale():
    twice, once = [part(n // 2) for n in range(10)], [part(n) for n in range(5)]
    assert usual_gap(twice) == pytest.approx(usual_gap(once), rel=0.05)


@pytest.mark.parametrize(("labels", "shots"), [(1, 1), (1, 14), (2, 3), (12, 1)])
def test_the_order_of_supports_changes_nothing(labels, shots):
    supports = episode_of([part(n) for n in range(labels * shots)], labels)
    shuffled = supports.select(np.random.default_rng(0).permutation(labels * shots).tolist())
    first, second = answer(supports, part(99)), answer(shuffled, part(99))
    assert first.distance == pytest.approx(second.distance, abs=1e-3)
    assert first.heat == pytest.approx(second.heat, abs=1e-3)


def test_of_thousands_of_supports_few_are_read_and_little_is_kept():
    asked = []

    def read(rows, _):
        asked.append(len(rows))
        return [part(row) for row in rows]

    supports = replace(examples(clusters(5, 600)), patches=read)
    prepared = MODEL.prepare("inspect", supports)
    assert sum(asked) <= STUDIED
    assert prepared.byte_count <= 1.02 * MODEL.prepare("cosine", supports).byte_count
    restored = PreparedEpisode.from_bytes(prepared.to_bytes(), "cpu")
    asked.clear()
    MODEL.answer(restored, [Encoding(supports.features[0, 0], part(0))], 1, read)
    assert sum(asked) <= 21
