"""Descriptions and `multi_label`, with the default model's shipped weights."""

import functools
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.names import names_of
from kenshot.errors import InvalidError
from kenshot.evaluation.datasets import embed_texts, read_sets
from kenshot.runtime.encoder import EncoderOptions
from kenshot.runtime.encoding import Encoding
from kenshot.tagging.examples import Examples, PreparedEpisode
from kenshot.tagging.report import report
from kenshot.tagging.tuning import Target, tune
from tests.scorers.test_two_encoders import MODEL, encode

NAMES = "dog", "dalmatian", "lion", "school bus", "hourglass", "malamute", "SKU-7", "ant"


@functools.cache
def texts():
    embeddings = embed_texts(MODEL.manifest.text, NAMES, EncoderOptions())
    return dict(zip(NAMES, embeddings[:, None], strict=True))


@pytest.fixture(scope="module")
def photos(shared_data):
    """By name, twelve of each of some classes that no weights have seen."""
    name = "miniimagenet-test"
    names, (pictures,) = (
        names_of(shared_data, [name])[name],
        read_sets([shared_data / f"{name}.zip"], 12).values(),
    )
    wanted = (
        "dalmatian",
        "malamute",
        "golden retriever",
        "lion",
        "school bus",
        "hourglass",
        "trifle",
    )
    return {x: encode([each for each in pictures if names[each.label][0] == x]) for x in wanted}


def examples(pictured=None, multi_label=False, **described):
    pictured = pictured or {}
    labels = [label for label, own in pictured.items() for _ in own]
    features = np.concatenate(
        [np.empty((0, *MODEL.manifest.support_shape), "f"), *pictured.values()]
    )
    descriptions = {label: texts()[text] for label, text in described.items()}
    ids = [f"{label}/{n}" for n, label in enumerate(labels)]
    return Examples(ids, labels, features, descriptions=descriptions, multi_label=multi_label)


def ask(supports, features):
    episode = PreparedEpisode.from_bytes(MODEL.prepare("snatcher", supports).to_bytes(), "cpu")
    return MODEL.answer(episode, [Encoding(each[0]) for each in features])


def share(supports, features, label):
    return np.mean([answer.label_at(0.5) == label for answer in ask(supports, features)])


def test_words_alone_label_their_kind_and_no_other(photos):
    supports = examples(lion="lion", bus="school bus", glass="hourglass")
    for label, name in {"lion": "lion", "bus": "school bus", "unknown": "trifle"}.items():
        assert share(supports, photos[name], label) >= 0.75, name
    answer, *_ = ask(supports, photos["lion"])
    assert (answer.distance, answer.candidates[0].support_id) == (None, None)


def test_words_say_how_broad_a_label_is(photos):
    pictured = {"mine": photos["dalmatian"][:5], "bus": photos["school bus"][:5]}
    others = np.concatenate([photos["malamute"], photos["golden retriever"]])
    assert share(examples(pictured, mine="dog"), others, "mine") >= 0.75
    assert share(examples(pictured, mine="dalmatian"), others, "mine") <= 0.1


def test_labels_with_words_with_photos_and_with_both_keep_their_own_queries(photos):
    pictured = {name: photos[name][:3] for name in ("trifle", "school bus")}
    supports = examples(pictured, **{name: name for name in ("school bus", "lion")})
    for name in "trifle", "school bus", "lion":
        labels = [answer.label_at(0.5) for answer in ask(supports, photos[name][3:])]
        assert set(labels) <= {name, "unknown"}
        assert labels.count(name) >= 6


@pytest.mark.parametrize("has_photos", [False, True])
def test_a_description_of_unknown_turns_its_kind_away(photos, has_photos):
    pictured = {"unknown": photos["trifle"][:2]} if has_photos else None
    supports = examples(pictured, dog="dog", unknown="dalmatian")
    answers = ask(supports, photos["dalmatian"])
    assert (
        np.mean([(x.label_at(0.5), x.reason) == ("unknown", "counter_example") for x in answers])
        >= 0.75
    )
    assert share(supports, photos["golden retriever"], "dog") >= 0.75


def test_each_tag_is_judged_by_itself(photos):
    lions = {"lion": photos["lion"][:3]}
    both = examples(lions | {"cub": photos["lion"][:3]}, True, dog="dog", spots="dalmatian")
    for answer in ask(both, photos["dalmatian"][:3]):
        assert {tag.label for tag in answer.tags_at(0.5)} == {"dog", "spots"}
        assert answer.label_at(0.5) == answer.tags[0].label
    for name, alone in ("dog", examples(None, True, dog="dog")), ("lion", examples(lions, True)):
        queries = np.concatenate([photos["malamute"][:3], photos["lion"][3:6]])
        among = [
            tag.unknown_score for x in ask(both, queries) for tag in x.tags if tag.label == name
        ]
        assert among == pytest.approx([x.unknown_score for x in ask(alone, queries)], abs=0.05)


def test_the_report_names_the_descriptions_that_do_not_fit(photos):
    pictured = {name: photos[name][:3] for name in ("lion", "malamute", "hourglass")}
    supports = examples(pictured, lion="lion", malamute="SKU-7", hourglass="ant", bus="school bus")
    found = report(MODEL, "snatcher", supports)
    (advice,) = (x for x in found.recommendations if x.code == "misleading_descriptions")
    assert advice.labels == ["hourglass", "malamute"]
    assert found.accuracy == 1
    assert [(x.label, x.supports) for x in found.labels][:2] == [("bus", 0), ("hourglass", 3)]


def test_a_described_label_needs_only_one_photo_to_be_tuned_on(photos):
    pictured = {name: photos[name][:1] for name in ("lion", "hourglass")}
    supports, target = examples(pictured, lion="lion", hourglass="hourglass"), Target(0.1)
    assert tune(MODEL, "snatcher", supports, target).expectation.known_kept.pictures == 2
    assert tune(MODEL, "snatcher", replace(supports, descriptions={}), target).threshold is None


def test_a_scorer_that_cannot_read_refuses_descriptions():
    with pytest.raises(InvalidError, match="descriptions"):
        MODEL.prepare("cosine", examples(dog="dog"))
