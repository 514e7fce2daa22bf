"""What a manifest says of its encoder."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kenshot.errors import SetupError
from kenshot.images.views import IMAGENET_MEAN, IMAGENET_STD, PREPROCESSING_VERSION, View

OWN_ONNX = "onnx"
"""The `network` of an encoder that comes as an ONNX file."""


@dataclass(frozen=True)
class HubWeights:
    """A file on Hugging Face, at a pinned revision."""

    repository: str
    revision: str
    file: str

    def identity(self) -> str:
        return f"{self.repository}@{self.revision}/{self.file}"

    def fetch(self) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repository, self.file, revision=self.revision))
        except Exception as error:  # The client passes on the errors of whatever is below it.
            raise SetupError(
                "download_failed",
                f"{self.repository} could not be fetched from Hugging Face, which the first "
                f"start needs to reach: {error}",
            ) from error


@dataclass(frozen=True)
class LocalWeights:
    path: Path

    def identity(self) -> str:
        with self.fetch().open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def fetch(self) -> Path:
        if not self.path.is_file():
            raise SetupError("invalid_manifest", f"The encoder's file {self.path} is missing.")
        return self.path


@dataclass(frozen=True)
class EncoderSpec:
    network: str
    weights: HubWeights | LocalWeights
    embed_dim: int
    """Of a picture's features."""
    stride: int | None
    """The pixels from one patch to the next; None if it has no patches."""
    query_view: View
    support_views: tuple[View, ...]
    full_precision: tuple[str, ...] = ()
    """The linear layers that int8 would ruin."""
    mean: tuple[float, ...] = IMAGENET_MEAN
    deviation: tuple[float, ...] = IMAGENET_STD
    """For an ONNX file: how it wants red, green and blue, from 0 to 1, to be standardised."""
    output: str | None = None
    """For an ONNX file: the output that holds the features, if not the first."""

    def __post_init__(self) -> None:
        if len(self.mean) != 3 or len(self.deviation) != 3 or not all(self.deviation):
            raise ValueError("mean and deviation need three numbers each, and no deviation of 0")

    @classmethod
    def from_manifest(cls, entry: dict[str, Any], folder: Path) -> Self:
        weights = entry["weights"]
        return cls(
            entry["network"],
            LocalWeights(folder / weights) if isinstance(weights, str) else HubWeights(**weights),
            entry["width"],
            None if entry["network"] == OWN_ONNX else entry["stride"],
            View(entry["size"]),
            tuple(View(**view) for view in entry.get("support_views", [{"size": entry["size"]}])),
            tuple(entry.get("full_precision", ())),
            tuple(entry.get("mean", IMAGENET_MEAN)),
            tuple(entry.get("deviation", IMAGENET_STD)),
            entry.get("output"),
        )

    @property
    def is_own_onnx(self) -> bool:
        return self.network == OWN_ONNX

    @property
    def sizes(self) -> list[int]:
        return sorted({view.size for view in (self.query_view, *self.support_views)})

    @functools.cached_property
    def fingerprint(self) -> str:
        """Equal for encoders whose features can be mixed, whatever their runtime or precision."""
        return self.fingerprint_of(self.query_view, *self.support_views)

    def fingerprint_of(self, *views: View) -> str:
        """Equal for encoders that give the same features of these views."""
        shapes = [(view.size, float(view.zoom), view.mirrored) for view in views]
        facts = self.network, self.weights.identity(), self.embed_dim, shapes, PREPROCESSING_VERSION
        reading = (self.mean, self.deviation, self.output) if self.is_own_onnx else ()
        return hashlib.sha256(repr(facts + reading).encode()).hexdigest()[:16]

    def patch_count(self, view: View) -> int:
        return (view.size // self.stride) ** 2 if self.stride else 0
