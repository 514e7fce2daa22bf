"""A model's folder, as its manifest.json describes it."""

import functools
import json
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt, PrivateAttr, ValidationError, model_validator

from kenshot.errors import SetupError
from kenshot.runtime.spec import EncoderSpec, Look, columns_of
from kenshot.runtime.text import TextSpec
from kenshot.runtime.weights import Entry

MODEL_STORE = Path(__file__).parent.parent / "model_store"
MANIFEST = "manifest.json"
INSPECT = "inspect"
_USUAL_EVIDENCE = "opinion", "neighbours", "similarities", "episode", "rivals", "layout", "blank"


class StageSpec(Entry):
    encoders: dict[str, PositiveInt] = Field(min_length=1)
    """By name: the size in which each sees the query."""
    gate: float = 0.0
    """The least expected gain for which it passes a query on to the next stage."""
    only_rejects: bool = False

    @property
    def looks(self) -> list[Look]:
        return [Look(*each) for each in self.encoders.items()]


class ScorerSpec(Entry):
    kind: str
    """Its method."""
    description: str = ""
    options: dict[str, Any] = Field(default_factory=dict)
    evidence: tuple[str, ...] = _USUAL_EVIDENCE
    conditions: bool = False
    """Whether it is also fitted to pictures by night, on their side and so on, and whitens them."""
    stages: tuple[StageSpec, ...] = ()
    """By default there is one, with every encoder at its own size."""
    fixed_view: bool = False
    """Whether it leaves an episode whose supports show one view to the scorer that inspects."""
    weights_from: str | None = None
    """A shipped model whose weights it uses, unless it has been fitted by itself."""


class Manifest(Entry):
    name: str
    description: str = ""
    sole_encoder: EncoderSpec | None = Field(None, alias="encoder")
    listed_encoders: tuple[EncoderSpec, ...] = Field((), alias="encoders")
    listed_scorers: dict[str, ScorerSpec] = Field(alias="scorers")
    default_scorer: str | None = None
    """The first, if it is not named."""

    _folder: Path = PrivateAttr()

    @classmethod
    def find(cls, model: str) -> Self:
        """By the name of a model that ships with Kenshot, or the path of a folder."""
        folder = MODEL_STORE / model if model in shipped_models() else Path(model)
        if not (folder / MANIFEST).is_file():
            raise SetupError(
                "model_not_found",
                f"The model {model!r} is neither a folder with a {MANIFEST} nor one of "
                f"{', '.join(shipped_models())}.",
            )
        try:
            # Through `json`, which reads the encodings that Windows' editors save.
            text = json.dumps(json.loads((folder / MANIFEST).read_bytes()))
            manifest = cls.model_validate_json(text, context=folder)
        except ValueError as error:
            raise SetupError(
                "invalid_manifest",
                f"{folder / MANIFEST} is not a valid manifest: {_faults(error)}. If an earlier "
                "release's `kenshot train` wrote it, run that again with a new --out.",
            ) from error
        manifest._folder = folder
        return manifest

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.sole_encoder) == bool(self.listed_encoders):
            raise ValueError("it needs either `encoder` or `encoders`")
        encoders = {encoder.name: encoder for encoder in self.encoders}
        if len(encoders) < len(self.encoders):
            raise ValueError("each of its encoders needs a name of its own")
        if len({len(encoder.support_views) for encoder in self.encoders}) > 1:
            raise ValueError("its encoders need equally many support_views")
        for name, spec in self.scorers.items():
            if strange := {x for stage in spec.stages for x in stage.encoders} - encoders.keys():
                raise ValueError(f"the scorer {name!r} has no encoder {min(strange)!r}")
            if spec.stages and spec.stages[-1].only_rejects:
                raise ValueError(f"the last stage of the scorer {name!r} must be able to accept")
            if spec.kind == INSPECT and not self.encoders[0].scans:
                raise ValueError("`inspect` needs DINOv2 as the first encoder")
            if spec.fixed_view and not self.inspector:
                raise ValueError("`fixed_view` needs a scorer of the kind `inspect` beside it")
        if self.default_scorer not in (None, *self.scorers):
            raise ValueError(f"its default_scorer is not one of {', '.join(self.scorers)}")
        return self

    @property
    def folder(self) -> Path:
        return self._folder

    @functools.cached_property
    def encoders(self) -> tuple[EncoderSpec, ...]:
        """Each with the sizes in which some stage has it see a query."""
        specs = self.listed_encoders
        if self.sole_encoder:
            specs = (self.sole_encoder.model_copy(update={"name": self.name}),)
        looks = [x for each in self.scorers.values() for stage in each.stages for x in stage.looks]
        return tuple(x.also_in({size for name, size in looks if name == x.name}) for x in specs)

    @property
    def text(self) -> TextSpec | None:
        return next((each.text for each in self.encoders if each.text), None)

    @property
    def scorers(self) -> dict[str, ScorerSpec]:
        """The default first."""
        return dict(sorted(self.listed_scorers.items(), key=lambda x: x[0] != self.default_scorer))

    @property
    def inspector(self) -> str | None:
        """The name of its first scorer that inspects."""
        return next((name for name, spec in self.scorers.items() if spec.kind == INSPECT), None)

    @property
    def support_shape(self) -> tuple[int, int]:
        """(views, features)"""
        return len(self.encoders[0].support_views), sum(each.feature_dim for each in self.encoders)

    @functools.cached_property
    def stored_columns(self) -> NDArray[np.int64]:
        """For each of a query's features, the one that stands for it in a stored picture's."""
        columns, sizes = columns_of(self.encoders), {x.name: x.size for x in self.encoders}
        return np.array(np.r_[*(columns[Look(name, sizes[name])] for name, _ in columns)])

    def stages_of(self, scorer: str) -> tuple[StageSpec, ...]:
        sizes = {each.name: each.size for each in self.encoders}
        return self.scorers[scorer].stages or (StageSpec(encoders=sizes),)

    def weights_of(self, scorer: str) -> Path:
        """Where they are written, which is in the model's own folder."""
        return self._folder / f"{scorer}.safetensors"


def shipped_models() -> list[str]:
    return sorted(path.parent.name for path in MODEL_STORE.glob(f"*/{MANIFEST}"))


def _faults(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    faults = ((".".join(map(str, each["loc"])), each["msg"]) for each in error.errors())
    return "; ".join(f"{place}: {text}" if place else text for place, text in faults)
