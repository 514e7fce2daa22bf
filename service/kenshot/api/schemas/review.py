"""Reports, and the tuning of the threshold."""

from typing import Annotated, Self

from pydantic import Field

from kenshot.api.schemas.fields import CropText, Label, Request, ScorerName
from kenshot.api.schemas.uploads import LabelledForm, LabelledPicture
from kenshot.episodes.review import Reviewed
from kenshot.tagging import report, tuning

Share = Annotated[float, Field(ge=0, le=1)]


class TuningOptions(Request):
    max_unknown_accepted: Share | None = Field(None, examples=[0.05])
    """The share of strangers that may get a label. Give this or `min_known_kept`."""
    min_known_kept: Share | None = None
    """The share of pictures of the labels that must get a label."""
    apply: bool = False
    """Whether to save the threshold in the episode, with the scorer that it is for."""
    scorer: ScorerName | None = None
    label: Label | None = None
    """For every validation picture sent."""
    crop: CropText | None = None


class TuningTarget(TuningOptions):
    """An outcome to choose the threshold for."""

    images: list[LabelledPicture] = []
    """Validation pictures, which are not stored. A label that the episode lacks is a stranger's."""


class TuningTargetForm(TuningOptions, LabelledForm):
    """An outcome to choose the threshold for, with validation pictures as files."""


class Report(report.Report):
    """How well an episode works, estimated by leaving out each support and each label in turn."""

    @classmethod
    def of(cls, reviewed: Reviewed[report.Report]) -> Self:
        return cls.model_validate(reviewed.findings)


class Tuning(tuning.Tuning):
    """A threshold for the target, and what it should bring."""

    @classmethod
    def of(cls, reviewed: Reviewed[tuning.Tuning], applied: bool, skipped: list[str]) -> Self:
        return cls.model_validate(
            vars(reviewed.findings) | {"applied": applied, "skipped": skipped}
        )
