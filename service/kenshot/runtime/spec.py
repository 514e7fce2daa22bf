"""What a manifest says of an encoder: a backbone, its weights, and how it sees a picture."""

import functools
import hashlib
from collections.abc import Sequence, Set
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import (
    AfterValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from kenshot.backbones.palette import PALETTE_DIM
from kenshot.errors import SetupError
from kenshot.images.views import IMAGENET_MEAN, IMAGENET_STD, PREPROCESSING_VERSION, View
from kenshot.runtime.text import TextSpec
from kenshot.runtime.weights import Entry, HubWeights

OWN_ONNX = "onnx"
"""The `network` of an encoder that comes as an ONNX file."""
AS_GIVEN = "as given"
"""The precision in which such a file runs."""

Triple = tuple[float, float, float]


class Look(NamedTuple):
    """One encoder's look at a query, in a square of some size."""

    encoder: str
    size: int


def _in_folder(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "") / path


class EncoderSpec(Entry):
    name: str = "encoder"
    network: str
    weights: HubWeights | Annotated[Path, AfterValidator(_in_folder)]
    embed_dim: PositiveInt = Field(alias="width")
    size: PositiveInt
    """Of a query's square."""
    stride: PositiveInt | None = None
    """The pixels from one patch to the next; None if it has no patches."""
    views: tuple[View, ...] = Field((), alias="support_views")
    weight: PositiveFloat = 1.0
    """Its say where it is joined with other encoders."""
    full_precision: tuple[str, ...] = ()
    """The linear layers that int8 would ruin."""
    mean: Triple = IMAGENET_MEAN
    std: Triple = Field(IMAGENET_STD, alias="deviation")
    """For an ONNX file: how it wants red, green and blue, from 0 to 1, to be standardised."""
    output: str | None = None
    """For an ONNX file: the output that holds the features, if not the first."""
    text: TextSpec | None = None
    """Its text half, with which labels can be described in words."""

    _other_sizes: list[int] = PrivateAttr([])

    @field_validator("full_precision")
    @classmethod
    def _with_todays_names(cls, layers: tuple[str, ...]) -> tuple[str, ...]:
        """The folders that 0.1.0's `kenshot train` wrote name an MLP's layers otherwise."""
        return tuple(each.replace(".widen", ".fc1").replace(".narrow", ".fc2") for each in layers)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not all(self.std):
            raise ValueError("it needs no deviation of 0")
        if not (self.stride or self.is_own_onnx):
            raise ValueError("it needs a stride")
        return self

    def _check_sizes(self) -> None:
        if self._other_sizes and not self.scans:
            raise ValueError("only DINOv2 can see a query in another size than its own")
        if self.scans and any(size % (self.stride or 1) for size in self.sizes):
            raise ValueError(f"each of its sizes must be a multiple of its stride, {self.stride}")

    @property
    def is_own_onnx(self) -> bool:
        return self.network == OWN_ONNX

    @property
    def scans(self) -> bool:
        """Whether it takes a picture in the shapes of `SCAN_GRIDS`, to be searched."""
        return self.network.startswith("dinov2")

    @property
    def has_palette(self) -> bool:
        return self.network.endswith("-palette")

    @property
    def feature_dim(self) -> int:
        """Of its embedding and, if it has one, of the palette that follows it."""
        return self.embed_dim + PALETTE_DIM * self.has_palette

    @property
    def query_view(self) -> View:
        return View(self.size)

    @property
    def looks(self) -> list[Look]:
        """In which it may see a query: at its own size first."""
        return [Look(self.name, size) for size in (self.size, *self._other_sizes)]

    def also_in(self, sizes: Set[int]) -> Self:
        spec = self.model_copy()
        spec._other_sizes = sorted(sizes - {self.size})
        spec._check_sizes()
        return spec

    @property
    def support_views(self) -> tuple[View, ...]:
        return self.views or (self.query_view,)

    @property
    def sizes(self) -> list[int]:
        return sorted({self.size, *self._other_sizes, *(x.size for x in self.support_views)})

    def patch_count(self, view: View) -> int:
        return (view.size // self.stride) ** 2 if self.stride and not self.is_own_onnx else 0

    def weights_file(self) -> Path:
        if isinstance(self.weights, HubWeights):
            return self.weights.fetch()
        if not self.weights.is_file():
            raise SetupError("invalid_manifest", f"The encoder's file {self.weights} is missing.")
        return self.weights

    @property
    def fingerprint(self) -> str:
        """Equal for encoders whose features can be mixed, whatever their runtime or precision."""
        return self.fingerprint_of(self.query_view, *self.support_views)

    def fingerprint_of(self, *views: View) -> str:
        """Equal for encoders that give the same features of these views."""
        shapes = [(view.size, float(view.zoom), view.mirrored) for view in views]
        facts = self.network, self._identity, self.embed_dim, shapes, PREPROCESSING_VERSION
        reading = (self.mean, self.std, self.output) if self.is_own_onnx else ()
        return hashlib.sha256(repr(facts + reading).encode()).hexdigest()[:16]

    @functools.cached_property
    def _identity(self) -> str:
        if isinstance(weights := self.weights, HubWeights):
            return f"{weights.repository}@{weights.revision}/{weights.file}"
        with self.weights_file().open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def columns_of(specs: Sequence[EncoderSpec]) -> dict[Look, slice]:
    """Where each look lies among a query's features.

    Each encoder's at its own size come first, and are all that a stored picture has.
    """
    looks = [(spec.looks[0], spec) for spec in specs]
    looks += [(look, spec) for spec in specs for look in spec.looks[1:]]
    columns, start = {}, 0
    for look, spec in looks:
        columns[look] = slice(start, start := start + spec.feature_dim)
    return columns
