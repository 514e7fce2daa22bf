import itertools
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner

from kenshot.cli.main import main
from kenshot.evaluation import datasets, scenarios
from kenshot.evaluation.baselines import best_threshold
from kenshot.evaluation.datasets import Class, Pool, read_sets
from kenshot.evaluation.episodes import STRANGER, draw
from kenshot.evaluation.evaluator import Run
from kenshot.evaluation.metrics import Predictions, calibration_error, rates, summarise
from kenshot.evaluation.scenarios import Subject
from kenshot.runtime.encoder import EncoderOptions
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from kenshot.training import fitting
from kenshot.training.fitting import Effort, Fitter
from kenshot.training.sampler import Sampler
from tests.api.test_fixed_camera import frame
from tests.api.test_inspection import cloth, good_cloths
from tests.encoded import DRAWINGS_OF_EACH, MANIFEST, THINGS, drawing
from tests.pictures import jpeg, zipped


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    path = tmp_path_factory.mktemp("sets") / "drawn.zip"
    files = {f"{x}/{n}.jpg": jpeg(x, n) for x in THINGS for n in range(DRAWINGS_OF_EACH)}
    path.write_bytes(zipped(files))
    return path


def evaluate(*arguments):
    return CliRunner().invoke(main, ["evaluate", "--episodes=4", *map(str, arguments)])


def predictions(known, right, scores):
    return Predictions(np.array(known, bool), np.array(right, bool), np.array(scores))


def test_the_figures_follow_their_definitions():
    episode = predictions([1, 1, 1, 1, 0, 0], [1, 1, 1, 0, 0, 0], [0.1, 0.2, 0.7, 0.3, 0.3, 0.9])
    assert rates(episode, 0.5) == {
        "accuracy": 3 / 4,
        "auroc": 6.5 / 8,
        "known_right": 2 / 4,
        "unknown_accepted": 1 / 2,
        "open_set_error": 1 / 2,
    }


def test_calibration_error_gives_known_queries_and_strangers_half_each():
    episode = predictions([1, 1, 1, 0], [1, 1, 1, 0], [0.2, 0.2, 0.2, 0.6])
    assert calibration_error([[episode]]).value == pytest.approx((0.2 + 0.4) / 2)


def test_sets_count_alike_and_the_interval_is_that_of_a_mean():
    many = [{"share": value} for value in (0.4, 0.6) * 200]
    estimate = summarise([many, [{"share": 1.0}]])["share"]
    assert estimate.value == pytest.approx(0.75)
    assert estimate.high - estimate.low == pytest.approx(1.96 * 0.1 / 20, rel=0.25)


def test_the_yardstick_gets_the_one_threshold_that_suits_all_sets_best():
    tight, loose = (predictions([1, 0], [1, 0], scores) for scores in ([0.1, 0.45], [0.4, 0.8]))
    assert 0.4 <= best_threshold([[tight], [loose]]) < 0.45


def test_no_picture_is_both_support_and_query_and_strangers_have_no_label():
    classes = [Class(rows, rows) for rows in np.split(np.arange(40), 8)]
    episode = draw(np.random.default_rng(0), classes, [1, 3, 50], 6)
    assert np.bincount(episode.labels).tolist() == [1, 3, 4]
    assert not set(episode.supports) & set(episode.queries)
    assert (episode.truth == np.where(episode.queries < 15, episode.queries // 5, STRANGER)).all()
    assert (episode.truth == STRANGER).sum() == 6


def test_a_burst_is_tried_on_the_same_episodes_as_its_one_photo(drawn):
    pool = Pool(read_sets([drawn]))
    alone, burst = (
        next(
            scenarios.NAMED[row].episodes(
                Subject(np.random.default_rng(0), pool, pool.classes["drawn"], [])
            )
        )
        for row in ("one-photo", "burst")
    )
    assert alone.queries.tolist() == burst.queries.tolist()
    assert burst.supports[: len(alone.supports)].tolist() == alone.supports.tolist()
    assert len(burst.supports) == 5 * len(alone.supports)


def test_a_second_run_encodes_nothing_and_gives_the_same_figures(drawn, monkeypatch):
    first = evaluate(drawn, "--json")
    monkeypatch.delattr(datasets.Encoder, "running")
    assert evaluate(drawn, "--json").stdout == first.stdout
    (row,) = json.loads(first.stdout)["rows"]
    assert row["scorer"]["sets"]["drawn"]["accuracy"]["value"] > 0.95
    assert row["yardstick"]["mean"]["auroc"]["value"] > 0.9


def test_rows_are_printed_and_drawn_and_those_that_cannot_be_had_are_left_out(
    drawn, tmp_path, caplog
):
    rows = "1x1,3x2-pooled,two-looks,counter-examples,sent-back,tuning,5x50,other-sets"
    result = evaluate(drawn, "--rows", rows, "--by-set", "--curves", tmp_path / "curves.svg")
    titles = [line.split()[0] for line in result.stdout.splitlines() if line[:1].strip()]
    assert titles[1:7] == rows.split(",")[:6]
    assert "5x50 is left out" in caplog.text
    assert "in interval" in result.stdout
    assert len(ElementTree.parse(tmp_path / "curves.svg").findall(".//{*}polyline")) == 3 * 5


@pytest.mark.parametrize(
    ("option", "complaint"), [("--rows=5by5", "no row '5by5'"), ("--scorer=best", "no scorer")]
)
def test_a_mistaken_option_is_named(drawn, option, complaint):
    assert complaint in evaluate(drawn, option).stderr


def test_a_set_that_is_too_small_or_has_a_broken_picture_is_refused(tmp_path):
    (path := tmp_path / "set.zip").write_bytes(zipped({"boat/1.jpg": jpeg("boat")}))
    assert "at least 2" in evaluate(path).stderr
    path.write_bytes(zipped(whole := {f"{thing}/1.jpg": jpeg(thing) for thing in ("boat", "tree")}))
    assert "too few sets, labels or pictures for 5x5" in evaluate(path).stderr
    path.write_bytes(zipped(whole | {"boat/2.jpg": jpeg("boat", 2), "tree/2.jpg": b"broken"}))
    for row in "1x1", "1x1-night":
        assert "tree/2.jpg" in evaluate(path, "--rows", row).stderr


def test_queries_from_needs_the_same_labels(drawn, tmp_path, caplog):
    files = {f"{label}/1.jpg": jpeg("boat") for label in ("boat", "Tree")}
    (path := tmp_path / "photos.zip").write_bytes(zipped(files))
    assert "1 labels in common" in evaluate(drawn, "--queries-from", path).stderr
    Pool(read_sets([drawn]), [drawing("boat", 9), drawing("tree", 9)])
    assert f"{len(THINGS) - 2} labels of drawn have no queries" in caplog.text


def small(count, first=0):
    return [drawing(thing, first + n) for thing in THINGS[:4] for n in range(count)]


@pytest.mark.parametrize("queries_from", [(), small(1, 5)], ids=["alone", "queries-from"])
@pytest.mark.parametrize("count", [1, 2])
def test_every_row_of_a_small_set_has_queries_or_is_left_out(count, queries_from):
    pool = Pool({"small": small(count), "large": small(6, 10)}, queries_from)
    for row in *scenarios.ALL, *(f"5x1-{variant}" for variant in scenarios.VARIANTS):
        subject = Subject(np.random.default_rng(0), pool, *pool.classes.values())
        for episode in itertools.islice(scenarios.scenario(row).episodes(subject), 3):
            assert len(episode.supports) == len(episode.labels) > 0, row
            assert len(episode.queries), row


def test_queries_under_a_condition_are_never_made_from_a_support():
    def made(queries_from):
        pool = Pool({"small": small(1)}, queries_from)
        subject = Subject(np.random.default_rng(0), pool, pool.classes["small"], [])
        episodes = itertools.islice(scenarios.scenario("5x1-grey").episodes(subject), 1)
        return {pool.pictures[row].read() for each in episodes for row in each.queries}

    assert not made(())
    assert made(small(1, 5)).isdisjoint(made(small(1, 6)))


@pytest.mark.parametrize("set_count", [1, 2])
def test_the_default_scorer_is_fitted_to_sets_of_two_pictures_a_label(monkeypatch, set_count):
    def encode_at_random(specs, pictures, *_):
        features = np.random.default_rng(0).random((len(pictures), *manifest.support_shape), "f")
        patches = np.empty((len(pictures), 0, 0), "e")
        return datasets.Encoded(features[:, 0, manifest.stored_columns], features, patches)

    monkeypatch.setattr(fitting, "encode_all", encode_at_random)
    manifest = Manifest.find(DEFAULT_MODEL)
    sets = {str(n): small(2, 2 * n) for n in range(set_count)}
    scorer = Fitter(manifest, "snatcher", sets, Effort(2, 60), EncoderOptions()).fit()
    assert all(weights.isfinite().all() for weights in scorer.state_dict().values())


def test_inspection_is_measured_on_good_parts_and_their_defects(tmp_path):
    holed = {f"holed/{n}.jpg": cloth(20 + n, (0.3 + n / 8, 0.5)) for n in range(3)}
    (path := tmp_path / "cloth.zip").write_bytes(zipped(good_cloths(range(13)) | holed))
    result = evaluate(path, "--scorer=inspect", "--rows=defects", "--no-yardstick", "--json")
    assert json.loads(result.stdout)["rows"][0]["scorer"]["mean"]["auroc"]["value"] == 1


def test_a_fixed_camera_is_measured_as_the_service_would_answer(tmp_path):
    files = {f"empty/{n}.jpg": frame(n) for n in range(5)}
    files |= {f"parcel/{n}.jpg": frame(10 + n, (0.64 + n / 50, 0.8)) for n in range(5)}
    (path := tmp_path / "porch.zip").write_bytes(zipped(files))
    pool, model = Pool(read_sets([path])), Model.load(MANIFEST)
    episode = draw(np.random.default_rng(0), pool.classes["porch"] * 2, [3, 3], 4)
    pictures = datasets.encode_all(MANIFEST.encoders, pool.pictures)
    with datasets.reading_patches(MANIFEST.encoders[0], pool.pictures, EncoderOptions()) as read:
        run = Run(model, "snatcher", pictures, episode.asking_only(episode.truth >= 0), read)
        assert model.fixed_view("snatcher", run.examples)
    assert rates(run.predictions, 0.5)["known_right"] == 1


def test_words_are_measured_with_the_names_in_a_file(drawn, tmp_path):
    (names := tmp_path / "names.json").write_text(
        json.dumps({"drawn": {x: x for x in THINGS}}), "utf-16"
    )
    result = evaluate(drawn, "--rows=2x1-only-words", "--names", names, "--no-yardstick", "--json")
    assert json.loads(result.stdout)["rows"][0]["scorer"]["mean"]["accuracy"]["value"] > 0.95
    names.write_text('{"boat": "ship"}')
    assert "by set and label" in evaluate(drawn, "--names", names).stderr


def test_a_scorer_without_weights_is_not_refitted(drawn):
    assert "no weights to fit" in evaluate(drawn, "--scorer=inspect", "--refit-on", drawn).stderr


def test_no_set_is_scored_by_weights_that_were_fitted_to_it(monkeypatch):
    sets = {
        name: [drawing(thing, 2 * number + n) for thing in THINGS for n in range(2)]
        for number, name in enumerate("abcd")
    }
    names_by_row, seen = np.repeat(list(sets), 2 * len(THINGS)), []

    def recording(random, subjects, *arguments):
        seen.append("".join(names_by_row[each.classes[0].supports[0]] for each in subjects))
        return Sampler(random, subjects, *arguments)

    monkeypatch.setattr(fitting, "Sampler", recording)
    fitter = Fitter(MANIFEST, "cosine", sets, Effort(2, 5), EncoderOptions(workers=1))
    models = fitter.held_out_models(list("abc"), 2)
    fitted_to = dict(zip(dict.fromkeys(models.values()), seen, strict=True))
    assert {name: fitted_to[model] for name, model in models.items()} == {
        "a": "bd",
        "c": "bd",
        "b": "acd",
    }
