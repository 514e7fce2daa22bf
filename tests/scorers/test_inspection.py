from dataclasses import replace

import numpy as np
import pytest

from kenshot.runtime.encoding import Encoding
from kenshot.tagging.examples import PreparedEpisode
from tests.encoded import MODEL, clusters, examples

SURFACE = np.random.default_rng(0).normal(size=(100, 32))


def part(seed, defects=0, noise=0.4):
    """The patches of one more part like the rest."""
    random = np.random.default_rng([1, seed])
    patches = SURFACE + noise * random.normal(size=SURFACE.shape)
    patches[:defects] = random.normal(size=(defects, 32))
    return patches.astype(np.float32)


def episode_of(parts):
    return replace(
        examples(clusters(1, len(parts))), patches=lambda rows, _: [parts[n] for n in rows]
    )


def scores(supports, *parts):
    queries = [Encoding(clusters(1, 1)["label 0"][0, 0])] * len(parts)
    readers = supports.patches, lambda rows, _: [parts[rows[0]]]
    answers = MODEL.answer(MODEL.prepare("inspect", supports), queries, 1, *readers)
    return [answer.unknown_score for answer in answers]


@pytest.mark.parametrize("shots", [1, 2, 5, 30])
def test_one_strange_patch_makes_a_picture_unknown(shots):
    # One support cannot show how much good parts vary, so they must vary less.
    noise = 0.3 if shots == 1 else 0.4
    supports = episode_of([part(n, noise=noise) for n in range(shots)])
    good, bad = scores(supports, part(99, noise=noise), part(99, defects=1, noise=noise))
    assert good < 0.5 < bad


def test_the_scale_is_that_of_the_supports():
    rough, smooth = ([part(n, noise=noise) for n in range(10)] for noise in (0.8, 0.15))
    query = part(99, noise=0.8)
    assert scores(episode_of(rough), query)[0] < 0.5 < scores(episode_of(smooth), query)[0]


def test_supports_that_are_there_twice_do_not_shrink_the_scale():
    assert scores(episode_of([part(n // 2) for n in range(10)]), part(99))[0] < 0.5


def test_the_order_of_supports_changes_nothing():
    supports = episode_of([part(n) for n in range(30)])
    shuffled = supports.select(np.random.default_rng(0).permutation(30).tolist())
    assert scores(shuffled, part(99)) == pytest.approx(scores(supports, part(99)), abs=1e-4)


def test_of_thousands_of_supports_few_are_read_and_no_patch_is_kept():
    asked = []

    def read(rows, _):
        asked.append(len(rows))
        return [part(row) for row in rows]

    supports = replace(examples(clusters(5, 600)), patches=read)
    prepared = MODEL.prepare("inspect", supports)
    assert max(asked) <= 16
    assert sum(asked) <= 200
    assert prepared.byte_count <= 1.01 * MODEL.prepare("cosine", supports).byte_count
    restored = PreparedEpisode.from_bytes(prepared.to_bytes(), "cpu")
    asked.clear()
    MODEL.answer(restored, [Encoding(supports.features[0, 0], part(0))], 1, read)
    assert sum(asked) <= 15
