import json
import shutil
from pathlib import Path

import pytest

from kenshot.errors import SetupError
from kenshot.tagging.manifest import MODEL_STORE, Manifest
from kenshot.tagging.model import Model
from tests.encoded import as_queries, clusters, examples


@pytest.fixture
def rewritten(tmp_path):
    """A copy of a shipped model, with these changes to its manifest."""
    shutil.copytree(MODEL_STORE / "abm-glyphs", tmp_path, dirs_exist_ok=True)
    entries = json.loads((tmp_path / "manifest.json").read_bytes())

    def rewrite(encoding="utf-8", **changes):
        changed = {key: value for key, value in (entries | changes).items() if value is not None}
        (tmp_path / "manifest.json").write_text(json.dumps(changed, sort_keys=True), encoding)
        return Manifest.find(str(tmp_path))

    rewrite.encoder = entries["encoder"]
    return rewrite


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_default_scorer_survives_sorting_and_saving_the_manifest(rewritten, encoding):
    assert Model.load(rewritten(encoding, default_scorer="snatcher")).default_scorer == "snatcher"


def test_a_default_scorer_must_exist_and_encoders_need_names(rewritten):
    with pytest.raises(SetupError, match="default_scorer is not one of abm, snatcher"):
        rewritten(default_scorer="best")
    with pytest.raises(SetupError, match="a name of its own"):
        rewritten(encoder=None, encoders=[rewritten.encoder] * 2)


@pytest.mark.parametrize(
    ("scorer", "complaint"),
    [
        ({"stages": [["b"]]}, "each stage must list"),
        ({"stages": [["a"], ["b", "a"]]}, "each stage must list"),
        ({"stages": [["a", "b"], ["a"]]}, "each stage must list"),
        ({"stages": [["a", "c"]]}, "each stage must list"),
        ({"stages": [[]]}, "each stage must list"),
        ({"evidence": ["colour"]}, "needs the network dinov2-palette"),
        ({"evidence": ["conditions"]}, 'needs `"conditions": true`'),
        ({"kind": "abm", "stages": [["a"], ["a", "b"]]}, "only one stage"),
        ({"stages": [["a"]], "glance_gate": 0.1}, "that needs a glance"),
        (None, "has no scorer yet"),
    ],
)
def test_a_scorer_that_could_not_answer_is_refused_at_load(rewritten, scorer, complaint):
    encoders = [rewritten.encoder | {"name": name} for name in "ab"]
    scorers = {"mine": {"kind": "cosine"} | scorer} if scorer else {}
    with pytest.raises(SetupError, match=complaint):
        Model.load(rewritten(encoder=None, encoders=encoders, scorers=scorers, default_scorer=None))


@pytest.mark.parametrize(
    ("glances", "complaint"),
    [
        ((168, None), "less than its size"),
        ((100, None), "multiple of its stride, 14"),
        ((98, 98), "only its first encoder"),
    ],
)
def test_a_glance_that_could_not_be_taken_is_refused(rewritten, glances, complaint):
    dinov2 = json.loads((MODEL_STORE / "dinov2-small" / "manifest.json").read_bytes())["encoder"]
    encoders = [dinov2 | {"name": str(n), "glance": each} for n, each in enumerate(glances)]
    with pytest.raises(SetupError, match=complaint):
        rewritten(encoder=None, encoders=encoders)


def test_a_model_that_the_first_release_trained_answers_as_it_did():
    manifest = Manifest.find(str(Path(__file__).parent / "samples" / "0.1.0"))
    assert manifest.encoders[0].full_precision == ("blocks.0.fc1", "blocks.0.fc2")
    model, pictures = Model.load(manifest), clusters(4, 6, spread=2.5)
    supports = examples({label: each[:5] for label, each in list(pictures.items())[:3]})
    queries = as_queries([each[5] for each in pictures.values()])
    answers = model.answer(model.prepare("snatcher", supports), queries)
    scores = [answer.unknown_score for answer in answers]
    assert scores == pytest.approx([0.2357, 0.3675, 0.3245, 0.8873], abs=1e-3)
