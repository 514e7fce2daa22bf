"""Reports, and the tuning of the threshold."""

from typing import Annotated, Self

from pydantic import Field

from kenshot.api.schemas.fields import CropText, Label, Request, Response, ScorerName, Threshold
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


class Rate(Response):
    """A share of queries, and the interval in which it should lie on fresh ones."""

    expected: float
    low: float
    high: float
    pictures: int
    """How many the estimate rests on."""


class Expectation(Response):
    """What to expect at one threshold. A rate is null where nothing could be tried."""

    threshold: Threshold
    unknown_accepted: Rate | None
    """Strangers that get a label."""
    known_kept: Rate | None
    """Pictures of the labels that get a label, not `unknown`."""
    known_right: Rate | None
    """Pictures of the labels that get their own."""


class LabelReport(Response):
    """How well one label works."""

    label: str
    supports: int
    distinct_supports: float
    """Near copies of one photo count as one."""
    tested: int
    accuracy: float | None
    """The share of its tested supports for which it came first; null if none was tested."""
    known_right: float | None
    """The share that were also accepted at the threshold."""
    needs_examples: bool


class Confusion(Response):
    """How many supports of one label were taken for another."""

    label: str
    taken_for: str
    count: int


class Suspect(Response):
    """A support that looks wrongly labelled."""

    support_id: str
    label: str
    looks_like: str
    """Another label, or `unknown` if it is like none."""
    confidence: float
    """The chance that it belongs to that other label; 0 if it is like none."""


class SharedPicture(Response):
    """One picture that is a support of two labels."""

    support_ids: list[str]
    labels: list[str]


class _Findings(Response):
    scorer: ScorerName
    model: str
    advice: list[str]
    """In plain words."""


class Report(_Findings):
    """How well an episode works, estimated by leaving out each support and each label in turn."""

    supports: int
    tested: int
    """The supports that were tried as queries."""
    accuracy: float | None
    """The share of those whose own label came first."""
    expectation: Expectation
    """At the threshold asked for, or else the episode's."""
    labels: list[LabelReport]
    confusions: list[Confusion]
    suspects: list[Suspect]
    shared: list[SharedPicture]
    curve: list[Expectation]
    """The trade-off, by rising threshold."""

    @classmethod
    def of(cls, reviewed: Reviewed[report.Report]) -> Self:
        return cls.model_validate(vars(reviewed) | vars(reviewed.findings))


class Tuning(_Findings):
    """A threshold for the target, and what it should bring."""

    threshold: Threshold | None
    """Null if nothing could be tried for this target."""
    applied: bool
    enough_data: bool
    """False when there are too few pictures to promise the target."""
    source: str = Field(examples=["supports", "validation"])
    """Where the target's rate was measured."""
    expectation: Expectation | None
    skipped: list[str]
    """The files in a zip that are not pictures."""

    @classmethod
    def of(cls, reviewed: Reviewed[tuning.Tuning], applied: bool, skipped: list[str]) -> Self:
        expectation = reviewed.findings.expectation
        threshold = expectation.threshold if expectation else None
        ours = {"threshold": threshold, "applied": applied, "skipped": skipped}
        return cls.model_validate(vars(reviewed) | vars(reviewed.findings) | ours)
