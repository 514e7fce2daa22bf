"""SigLIP 2's text half."""

import subprocess
import sys
import unicodedata

import numpy as np
import pytest
import torch
import transformers
from click.testing import CliRunner

from examples.draw import draw
from kenshot.cli.main import main
from kenshot.errors import InvalidError
from kenshot.runtime import text
from kenshot.runtime.text import TextEncoder
from kenshot.runtime.torch_runtime import TorchRuntime, load_backbone
from kenshot.tagging.manifest import Manifest

SIGLIP = Manifest.find("dinov2-siglip2").encoders[1]
THINGS = {
    "boat": ["a Sailing Boat", "ein Segelboot", "帆船"],
    "house": ["a house", "ein Häuschen mit Tür", "小さな家"],
    "tree": ["a tree", "ein grüner Baum", "緑の木"],
}
LONGEST = " ".join(["dog"] * 57)  # The template and the end take the other seven tokens.
TEXTS = [*(each for names in THINGS.values() for each in names), LONGEST, "<eos> {0} 🐕"]


@pytest.fixture(scope="module")
def encoder():
    return TextEncoder(SIGLIP.text)


@pytest.fixture(scope="module")
def embeddings(encoder):
    return encoder.embed(TEXTS)


def test_the_embeddings_are_those_of_transformers(encoder, embeddings):
    hub = SIGLIP.text.weights
    place = {"pretrained_model_name_or_path": hub.repository, "revision": hub.revision}
    tokenizer = transformers.Siglip2Tokenizer.from_pretrained(**place, split_special_tokens=True)
    sentences = [f"This is a photo of {each}." for each in TEXTS]
    ids = tokenizer(sentences, padding="max_length", max_length=64, return_tensors="pt").input_ids
    theirs = transformers.SiglipTextModel.from_pretrained(
        None,
        config=transformers.AutoConfig.from_pretrained(**place).text_config,
        state_dict=transformers.modeling_utils.load_state_dict(str(encoder.weights_file())),
    )
    with torch.inference_mode():
        expected = torch.nn.functional.normalize(theirs(ids).pooler_output)
    assert embeddings.dtype == np.float32
    np.testing.assert_allclose(embeddings, expected, atol=1e-5)


def test_words_in_each_language_are_nearest_to_their_picture(embeddings):
    pictures = [SIGLIP.query_view.of(draw(thing, 0)) for thing in THINGS]
    features = np.stack(
        [x.features for x in TorchRuntime(load_backbone(SIGLIP)).encode(pictures, 0)]
    )
    cosines = embeddings[:9] @ (features / np.linalg.norm(features, axis=1, keepdims=True)).T
    assert cosines.argmax(1).tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]


def test_an_embedding_depends_on_neither_company_nor_case_nor_how_accents_are_stored(
    encoder, embeddings
):
    alone = encoder.embed([unicodedata.normalize("NFD", TEXTS[4].upper())])
    np.testing.assert_allclose(alone, embeddings[4:5], atol=1e-5)


def test_no_texts_give_no_rows(encoder):
    assert encoder.embed([]).shape == (0, SIGLIP.embed_dim)


@pytest.mark.parametrize(
    ("method", "description", "told"),
    [
        ("embed", f"{LONGEST} dog", r"'dog dog .*…' .* 65 tokens, and the limit is 64"),
        ("check", "1" * 57, r"'1{57}' .* 65 tokens, and the limit is 64"),
        ("check", "caf\udce9", r"'caf\\udce9' is not valid Unicode"),
    ],
    ids=["words", "a token for each byte", "bytes of another encoding"],
)
def test_a_text_that_cannot_be_read_whole_is_refused_by_name(encoder, method, description, told):
    with pytest.raises(InvalidError, match=told):
        getattr(encoder, method)(["dog", description])


def test_the_longest_text_passes_the_check(encoder):
    encoder.check([LONGEST])


def test_the_fingerprint_covers_weights_and_template_and_leaves_that_of_pictures(monkeypatch):
    spec, before = SIGLIP.text, SIGLIP.text.fingerprint
    assert SIGLIP.fingerprint == SIGLIP.model_copy(update={"text": None}).fingerprint
    assert Manifest.find("dinov2-base-siglip2").encoders[1].text == spec
    newer = spec.weights.model_copy(update={"revision": "newer"})
    assert spec.model_copy(update={"weights": newer}).fingerprint != before
    monkeypatch.setattr(text, "TEMPLATE", "{}")
    assert spec.fingerprint != before


MEMORY = """
import psutil, sys, torch
from kenshot.tagging.manifest import Manifest
from kenshot.runtime.text import TextEncoder

encoder = TextEncoder(Manifest.find("dinov2-siglip2").encoders[1].text)
assert not {"tokenizers", "huggingface_hub", "kenshot.backbones.siglip_text"} & set(sys.modules)
before = psutil.Process().memory_info().rss
encoder.embed(["dog"])
print(psutil.Process().memory_info().rss - before)
"""


def test_nothing_is_loaded_before_it_is_needed_or_kept_after():
    assert int(subprocess.check_output([sys.executable, "-c", MEMORY])) < 100e6


def test_prepare_fetches_it_only_when_asked_and_refuses_a_model_without_it(monkeypatch):
    fetched = []
    monkeypatch.setattr(TextEncoder, "fetch", lambda self: fetched.append(self.spec))
    monkeypatch.setattr("kenshot.runtime.graphs.Graphs.fastest_on_cpu", lambda _: None)
    assert (CliRunner().invoke(main, ["prepare"]).exit_code, fetched) == (0, [])
    assert (CliRunner().invoke(main, ["prepare", "--words"]).exit_code, fetched) == (
        0,
        [SIGLIP.text],
    )
    refused = CliRunner().invoke(main, ["prepare", "--words", "--model=dinov2-small"])
    assert refused.exit_code == 1
    assert "'dinov2-small' has no text half" in refused.output
