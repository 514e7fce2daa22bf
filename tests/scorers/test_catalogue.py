"""Products with a packshot each, of which only some have phone photos too."""

import numpy as np

from tests.encoded import ask, clusters

PRODUCTS = clusters(40, 8, spread=1.0)
SHOP = 2 * np.random.default_rng(1).normal(size=384).astype("f")
PACKSHOTS = {label: features[:1] for label, features in PRODUCTS.items()}
PHOTOS = {label: 0.6 * features[1:] + SHOP for label, features in PRODUCTS.items()}


def taught(labels):
    return PACKSHOTS | {x: np.concatenate([PACKSHOTS[x], PHOTOS[x][:2]]) for x in labels}


def mistakes(scorer):
    queries = [features[-1] for features in PHOTOS.values()]
    answers = ask(taught(list(PRODUCTS)[:10]), queries, scorer=scorer)
    return np.not_equal([answer.candidates[0].label for answer in answers], list(PRODUCTS)).sum()


def test_photos_of_some_products_do_not_draw_the_photos_of_the_others():
    assert mistakes("snatcher") <= 2
    assert mistakes("cosine") > 5
