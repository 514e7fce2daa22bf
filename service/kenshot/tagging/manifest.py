"""A model's folder, as its manifest.json describes it."""

import itertools
import json
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PrivateAttr, ValidationError, model_validator

from kenshot.errors import SetupError
from kenshot.runtime.spec import EncoderSpec
from kenshot.runtime.weights import Entry

MODEL_STORE = Path(__file__).parent.parent / "model_store"
MANIFEST = "manifest.json"


class ScorerSpec(Entry):
    kind: str
    """Its method."""
    description: str = ""
    options: dict[str, Any] = Field(default_factory=dict)
    evidence: tuple[str, ...] = ("opinion", "neighbours", "similarities", "episode")
    conditions: bool = False
    """Whether it is also fitted to pictures by night, on their side and so on, and whitens them."""
    stages: tuple[tuple[str, ...], ...] = ()
    """The encoders that each stage joins. By default there is one stage, which joins them all."""
    gate: float = 0.0
    """The least expected gain for which a stage passes a query on to the next."""
    glance_gate: float | None = None
    """The same for a glance, if it begins with one."""
    fixed_view: bool = False
    """Whether it looks at where the labels differ, when the supports share their background."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "conditions" in self.evidence and not self.conditions:
            raise ValueError('the evidence `conditions` needs `"conditions": true`')
        return self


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
                f"{folder / MANIFEST} is not a valid manifest: {_faults(error)}.",
            ) from error
        manifest._folder = folder
        return manifest

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.sole_encoder) == bool(self.listed_encoders):
            raise ValueError("it needs either `encoder` or `encoders`")
        if len({encoder.name for encoder in self.encoders}) < len(self.encoders):
            raise ValueError("each of its encoders needs a name of its own")
        if len({len(encoder.support_views) for encoder in self.encoders}) > 1:
            raise ValueError("its encoders need equally many support_views")
        if any(encoder.glance for encoder in self.encoders[1:]):
            raise ValueError("only its first encoder can have a glance")
        for name in self.scorers:
            self._check_stages(name)
        looks_closer = (spec.fixed_view or spec.kind == "inspect" for spec in self.scorers.values())
        if any(looks_closer) and not self.encoders[0].scans:
            raise ValueError("`inspect` and `fixed_view` need DINOv2 as the first encoder")
        if self.default_scorer not in (None, *self.scorers):
            raise ValueError(f"its default_scorer is not one of {', '.join(self.scorers)}")
        return self

    def _check_stages(self, scorer: str) -> None:
        """A query goes down the list of encoders, so a stage can neither skip nor reorder them."""
        names, stages = tuple(self.columns), self.stages_of(scorer)
        for earlier, stage in itertools.pairwise([(), *stages]):
            if len(stage) <= len(earlier) or stage != names[: len(stage)]:
                raise ValueError(
                    f"the scorer {scorer!r} has the stage {list(stage)}, but each stage must list "
                    f"the first of {list(names)} in that order, and more than the stage before"
                )
        if self.scorers[scorer].glance_gate is not None and (
            len(stages[0]) > 1 or not self.encoders[0].glance
        ):
            raise ValueError(
                f"the scorer {scorer!r} has a glance_gate, so its first stage must be the first "
                "encoder alone, and that needs a glance"
            )
        has_palette = any(each.has_palette for each in self.encoders[: len(stages[0])])
        if "colour" in self.scorers[scorer].evidence and not has_palette:
            raise ValueError(
                f"the evidence `colour` of the scorer {scorer!r} needs the network "
                "dinov2-palette in its first stage"
            )

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def encoders(self) -> tuple[EncoderSpec, ...]:
        if self.sole_encoder is None:
            return self.listed_encoders
        return (self.sole_encoder.model_copy(update={"name": self.name}),)

    @property
    def scorers(self) -> dict[str, ScorerSpec]:
        """The default first."""
        return dict(sorted(self.listed_scorers.items(), key=lambda x: x[0] != self.default_scorer))

    @property
    def columns(self) -> dict[str, slice]:
        """A picture's features are those of each encoder in turn. This is where each one's lie."""
        ends = list(itertools.accumulate((each.feature_dim for each in self.encoders), initial=0))
        return {each.name: slice(*ends[n : n + 2]) for n, each in enumerate(self.encoders)}

    @property
    def support_shape(self) -> tuple[int, int]:
        """(views, features)"""
        return len(self.encoders[0].support_views), sum(each.feature_dim for each in self.encoders)

    def stages_of(self, scorer: str) -> tuple[tuple[str, ...], ...]:
        """The names of the encoders that each joins."""
        return self.scorers[scorer].stages or (tuple(self.columns),)

    def weights_of(self, scorer: str) -> Path:
        return self._folder / f"{scorer}.safetensors"


def shipped_models() -> list[str]:
    return sorted(path.parent.name for path in MODEL_STORE.glob(f"*/{MANIFEST}"))


def _faults(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    faults = ((".".join(map(str, each["loc"])), each["msg"]) for each in error.errors())
    return "; ".join(f"{place}: {text}" if place else text for place, text in faults)
