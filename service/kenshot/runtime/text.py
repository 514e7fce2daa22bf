"""An encoder's text half, which embeds descriptions where its pictures' features lie."""

import hashlib
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from kenshot.errors import InvalidError
from kenshot.runtime.encoding import Floats
from kenshot.runtime.weights import Entry, HubWeights, own_cache

TEMPLATE = "this is a photo of {}."
MAX_TOKENS = 64
_BATCH = 8
_QUOTED_CHARACTERS = 60


class TextSpec(Entry):
    weights: HubWeights
    tokenizer: str
    """A file of the weights' repository, for the `tokenizers` package."""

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
        # Apart from the pictures' weights, which a container has in its image and not in a volume.
        self._folder = own_cache() / "words"
        self._checked_weights: Path | None = None

    @property
    def is_fetched(self) -> bool:
        return all(each.is_in(self._folder) for each in (self._tokenizer, self.spec.weights))

    def fetch(self) -> None:
        """Whatever is missing or damaged."""
        self._tokenizer.fetch(self._folder)
        self._checked_weights = self.spec.weights.fetch(self._folder)

    def check(self, texts: Sequence[str]) -> None:
        """Refuses a text that is too long. It may fetch the tokenizer, but never the weights."""
        # No token is less than a byte, and the tokenizer is slow to load.
        if doubtful := [text for text in texts if len(_prompt(text).encode()) >= MAX_TOKENS]:
            self._tokenize(doubtful)

    def embed(self, texts: Sequence[str]) -> Floats:
        """(texts, embed_dim), in rows of length 1. It fetches what it lacks."""
        import torch
        from safetensors.torch import load_file

        from kenshot.backbones.siglip_text import SiglipText

        ids = torch.tensor(self._tokenize(texts), dtype=torch.int64).reshape(-1, MAX_TOKENS)
        if not (self._checked_weights and self.is_fetched):
            self._checked_weights = self.spec.weights.fetch(self._folder)
        # The file is mapped, so of its vocabulary only these tokens' rows are read.
        network = SiglipText(load_file(self._checked_weights))
        with torch.inference_mode():
            embeddings = torch.cat([network(batch) for batch in ids.split(_BATCH)])
        return torch.nn.functional.normalize(embeddings).numpy()

    def _tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self._tokenizer.fetch(self._folder)))
        tokenizer.encode_special_tokens = True  # So that "<eos>" in a text stays text.
        rows = [tokenizer.encode(_prompt(text)).ids for text in texts]
        for text, ids in zip(texts, rows, strict=True):
            if len(ids) > MAX_TOKENS:
                quoted = text[:_QUOTED_CHARACTERS] + "…" * (len(text) > _QUOTED_CHARACTERS)
                raise InvalidError(
                    "description_too_long",
                    f"The description {quoted!r} makes a sentence of {len(ids):,} tokens, and the "
                    f"limit is {MAX_TOKENS}. Shorten it, or split it into several.",
                )
        return rows


def no_words(model: str) -> InvalidError:
    return InvalidError(
        "no_words",
        f"The model {model!r} has no text half, so it cannot use descriptions. Use photos, or a "
        "model that has one, such as dinov2-siglip2.",
    )


def _prompt(text: str) -> str:
    """As the network saw texts in training."""
    return TEMPLATE.format(unicodedata.normalize("NFC", text.lower()))
