"""An encoder's text half, which embeds descriptions where its pictures' features lie."""

import hashlib
import json
import subprocess
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kenshot.errors import InvalidError, SetupError
from kenshot.runtime.encoding import Floats
from kenshot.runtime.pool import python_module, usable_cores
from kenshot.runtime.weights import Entry, HubWeights, own_cache

TEMPLATE = "this is a photo of {}."
MAX_TOKENS = 64
"""With those of the template, and the one that marks the end."""
_BATCH = 8
_QUOTED_CHARACTERS = 60


class TextSpec(Entry):
    weights: HubWeights
    tokenizer: str
    """A file of the weights' repository, for the `tokenizers` package. It pads to 64 tokens."""

    @property
    def fingerprint(self) -> str:
        """Equal for text halves that give the same embeddings."""
        weights = self.weights
        facts = weights.repository, weights.revision, weights.file, self.tokenizer, TEMPLATE
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


class TextEncoder:
    """Words are embedded seldom, so each call loads what it needs and keeps none of it."""

    def __init__(self, spec: TextSpec) -> None:
        self.spec = spec
        self._tokenizer = spec.weights.model_copy(update={"file": spec.tokenizer, "only": None})
        self._checked_weights: Path | None = None

    @property
    def is_fetched(self) -> bool:
        return all(each.is_in(words_folder()) for each in (self._tokenizer, self.spec.weights))

    def fetch(self) -> None:
        """Whatever is missing."""
        self._tokenizer.fetch(words_folder())
        self.weights_file()

    def weights_file(self) -> Path:
        """It is searched for damage only once, since that reads all of it."""
        if not (self._checked_weights and self._checked_weights.exists()):
            self._checked_weights = self.spec.weights.fetch(words_folder())
        return self._checked_weights

    def check(self, texts: Sequence[str]) -> None:
        """Refuses what `embed` would. It may fetch the tokenizer, but never the weights."""
        # No token is less than a byte, so a short text needs no tokenizer, which is slow to load.
        if doubtful := [text for text in texts if len(_prompt(text).encode()) >= MAX_TOKENS]:
            self._tokenize(doubtful)

    def embed(self, texts: Sequence[str]) -> Floats:
        """(texts, embed_dim), in rows of length 1. It fetches what it lacks."""
        import torch
        from safetensors.torch import load_file

        from kenshot.backbones.siglip_text import SiglipText

        ids = torch.tensor(self._tokenize(texts), dtype=torch.int64).reshape(-1, MAX_TOKENS)
        # The file is mapped, so of its vocabulary only these tokens' rows are read.
        network = SiglipText(load_file(self.weights_file())).requires_grad_(False)
        # Where torch is kept to one core, as in the service, the batches share out the others.
        # A new thread takes up torch's thread count only when asked for it.
        threads = max(1, usable_cores() // torch.get_num_threads())
        with ThreadPoolExecutor(threads, initializer=torch.get_num_threads) as pool:
            embeddings = torch.cat(list(pool.map(network, torch.split(ids, _BATCH))))
        return torch.nn.functional.normalize(embeddings).numpy()

    def _tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        prompts = [_prompt(text) for text in texts]
        file = self._tokenizer.fetch(words_folder()).resolve()
        command, environment = python_module("kenshot.runtime.tokenizer")
        call = json.dumps([str(file), prompts]).encode()
        done = subprocess.run(command, input=call, stdout=subprocess.PIPE, env=environment)
        if done.returncode:
            raise SetupError(
                "tokenizer_failed",
                f"The tokenizer failed, as the log tells. If {file} is damaged, delete it.",
            )
        rows: list[list[int]] = json.loads(done.stdout)
        for text, ids in zip(texts, rows, strict=True):
            if len(ids) > MAX_TOKENS:
                raise InvalidError(
                    "description_too_long",
                    f"The description {_quoted(text)} makes a sentence of {len(ids):,} tokens, and "
                    f"the limit is {MAX_TOKENS}. Shorten it, or split it into several.",
                )
        return rows


def words_folder() -> Path:
    """Apart from the other weights, so that a container's volume hides none of its image's."""
    return own_cache() / "words"


def no_words(model: str) -> InvalidError:
    return InvalidError(
        "no_words",
        f"The model {model!r} has no text half, so it cannot use descriptions. Use photos, or a "
        "model that has one, such as dinov2-siglip2.",
    )


def _prompt(text: str) -> str:
    """As the network saw texts in training."""
    if any(unicodedata.category(each) == "Cs" for each in text):  # Bytes that were not decoded.
        raise InvalidError(
            "invalid_description", f"The description {_quoted(text)} is not valid Unicode."
        )
    return TEMPLATE.format(unicodedata.normalize("NFC", text.lower()))


def _quoted(text: str) -> str:
    return repr(text[:_QUOTED_CHARACTERS] + "…" * (len(text) > _QUOTED_CHARACTERS))
