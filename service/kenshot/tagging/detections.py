"""The objects that Kenshot has found in a picture."""

from pydantic import Field

from kenshot.schema import Input, Metadata, Output, ScorerName, Skipped, Threshold, Version
from kenshot.tagging.answers import Candidate, PictureFault

DEFAULT_MAX_OBJECTS, MOST_OBJECTS = 200, 1000


class DetectionOptions(Input):
    threshold: Threshold | None = None
    max_objects: int = Field(DEFAULT_MAX_OBJECTS, ge=1, le=MOST_OBJECTS)
    """The most objects to give for each picture."""


class Box(Output):
    """In fractions of the whole upright picture, from its top left corner."""

    x: float
    y: float
    width: float
    height: float


class FoundObject(Output):
    """One of the episode's labels, and where it is."""

    label: str = Field(examples=["cat"])
    """`unknown` only for a defect, or for something new in a fixed camera's view."""
    unknown_score: float = Field(examples=[0.04])
    """From 0 to 1: the estimated chance that the box shows no such thing."""
    box: Box
    metadata: Metadata | None = None
    candidates: list[Candidate]
    """The likeliest labels of what is in the box, as a query gives them."""


class Detection(Output):
    """The objects in one picture."""

    id: str = Field(examples=["shelf.jpg"])
    """The id sent, else the file's name, else its position from 0."""
    objects: list[FoundObject]
    """Those whose `unknown_score` is within the threshold, the surest first."""
    counts: dict[str, int] = Field(examples=[{"cat": 2}])
    """How many there are of each label that was found, even beyond `max_objects`."""
    truncated: bool
    """Whether a limit cut the search or the list short, so that there may be more objects."""
    error: PictureFault | None = None


class Detections(Output):
    """A result for each picture, and what produced them."""

    threshold: Threshold
    scorer: ScorerName
    model: str = Field(examples=["dinov2-siglip2"])
    version: Version
    results: list[Detection]
    """In the order sent."""
    skipped: Skipped
