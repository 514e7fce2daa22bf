import json
import shutil

import pytest

from benchmarks.refit import RECIPES, TARGETS
from kenshot.errors import SetupError
from kenshot.tagging.manifest import MODEL_STORE, Manifest, ScorerSpec, shipped_models
from kenshot.tagging.model import Model
from kenshot.tagging.weights import record_of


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
        ({"stages": [{"encoders": {"a": 28, "c": 28}}]}, "has no encoder 'c'"),
        ({"stages": [{"encoders": {}}]}, "at least 1 item"),
        ({"stages": [{"encoders": {"a": 14}}]}, "only DINOv2 can see a query in another size"),
        ({"stages": [{"encoders": {"a": 28}, "only_rejects": True}]}, "must be able to accept"),
        ({"stages": [["a"], ["a", "b"]]}, "run that again with a new --out"),
        ({"evidence": ["colour"]}, "needs the network dinov2-palette"),
        (None, "has no scorer yet"),
    ],
)
def test_a_scorer_that_could_not_answer_is_refused_at_load(rewritten, scorer, complaint):
    encoders = [rewritten.encoder | {"name": name} for name in "ab"]
    scorers = {"mine": {"kind": "cosine"} | scorer} if scorer else {}
    with pytest.raises(SetupError, match=complaint):
        Model.load(rewritten(encoder=None, encoders=encoders, scorers=scorers, default_scorer=None))


def test_a_stage_whose_size_does_not_suit_the_patches_is_refused(rewritten):
    dinov2 = json.loads((MODEL_STORE / "dinov2-small" / "manifest.json").read_bytes())["encoder"]
    scorers = {"abm": {"kind": "abm", "stages": [{"encoders": {"abm-glyphs": 100}}]}}
    with pytest.raises(SetupError, match="multiple of its stride, 14"):
        rewritten(encoder=dinov2, scorers=scorers)


def test_weights_that_were_fitted_to_other_evidence_are_refused_though_they_would_fit(rewritten):
    evidence = list(reversed(ScorerSpec(kind="snatcher").evidence))
    scorers = {"snatcher": {"kind": "snatcher", "evidence": evidence}}
    with pytest.raises(SetupError, match=r"other evidence.* Fit it again: kenshot train"):
        Model.load(rewritten(scorers=scorers, default_scorer=None))


def test_each_shipped_file_of_weights_has_a_recipe_and_records_it():
    files = {x for name in shipped_models() for x in (MODEL_STORE / name).glob("*.safetensors")}
    assert files == {MODEL_STORE / f"{each}.safetensors" for each in TARGETS if each != "finder"}
    for target, recipe in RECIPES.items():
        record = record_of(MODEL_STORE / f"{target}.safetensors")
        assert (list(record["sets"]), record["episodes"]) == (list(recipe.sets), recipe.episodes)
