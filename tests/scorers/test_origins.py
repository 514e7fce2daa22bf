import numpy as np
import torch

from kenshot.scorers.statistics import SupportStatistics
from tests.encoded import ask, clusters

PRODUCTS = clusters(40, 8, spread=1.0)
SHOP = 2 * np.random.default_rng(1).normal(size=384).astype("f")
PACKSHOTS = {label: features[:1] for label, features in PRODUCTS.items()}
PHOTOS = {label: 0.6 * features[1:] + SHOP for label, features in PRODUCTS.items()}


def taught(labels):
    return PACKSHOTS | {x: np.concatenate([PACKSHOTS[x], PHOTOS[x][:2]]) for x in labels}


def origins(episode):
    labels = [number for number, features in enumerate(episode.values()) for _ in features]
    features = torch.from_numpy(np.concatenate(list(episode.values())))
    return SupportStatistics.of(features, torch.tensor(labels)).origins


def test_photos_of_some_products_do_not_draw_the_photos_of_the_others(monkeypatch):
    def mistakes():
        answers = ask(taught(list(PRODUCTS)[:10]), [features[-1] for features in PHOTOS.values()])
        return np.not_equal(
            [answer.candidates[0].label for answer in answers], list(PRODUCTS)
        ).sum()

    assert mistakes() <= 2
    monkeypatch.setattr("kenshot.scorers.statistics.origin_axes", lambda points, *_: points[:0])
    assert mistakes() > 5


def test_nothing_is_taken_out_of_an_episode_whose_labels_have_the_same_origins():
    assert len(origins(taught(list(PRODUCTS)[:10])))
    for episode in (
        PRODUCTS,
        PACKSHOTS,
        taught(PRODUCTS),
        PACKSHOTS | dict(list(PRODUCTS.items())[:9]),
    ):
        assert not len(origins(episode))
