"""What can be said of a label, within which limits, and how it reaches the answers."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pydantic_core

from kenshot.episodes.repository import MetadataOf
from kenshot.errors import InvalidError, TooLargeError
from kenshot.schema import MAX_METADATA_BYTES, Input, Label, Metadata
from kenshot.stores.store import LabelRecord
from kenshot.tagging.answers import UNKNOWN, Candidate, Result, clean_label
from kenshot.tagging.detections import FoundObject

# For an episode. They keep its export small enough to be read back.
MAX_WRITTEN_LABELS = 50_000
_MAX_METADATA_CHARACTERS = 16_000_000


class LabelUpdate(NamedTuple):
    """Checked, and as it is stored. What is None stays as it is, and what is empty is cleared."""

    label: str
    descriptions: Sequence[str] | None = None
    metadata: str | None = None


class LabelSettings(Input):
    """A label to make or update. What is left out stays as it is."""

    label: Label
    metadata: Metadata | None = None
    """It replaces the label's whole, and `{}` clears it."""


def checked(labels: Iterable[LabelSettings]) -> list[LabelUpdate]:
    updates = []
    for each in labels:
        label = clean_label(each.label)
        metadata = None if each.metadata is None else _metadata_text(label, each.metadata)
        updates.append(LabelUpdate(label, None, metadata))
    for label, count in Counter(update.label for update in updates).items():
        if count > 1:
            raise InvalidError(
                "repeated_label", f"{label!r} is listed {count} times. List it once."
            )
    return updates


def merged(record: LabelRecord, into: LabelRecord) -> LabelRecord:
    """Metadata is never mixed, which could give one product the price of another."""
    metadata = None if into.label == UNKNOWN else into.metadata or record.metadata
    new = {t: copy_id for t, copy_id in record.descriptions.items() if t not in into.descriptions}
    return LabelRecord(into.label, {**into.descriptions, **new}, metadata)


def check_labels(records: Sequence[LabelRecord]) -> None:
    """Refuses them if they are more than one episode may have."""
    metadata = sum(len(record.metadata or "") for record in records)
    for code, what, count, limit in (
        ("too_many_labels", "written labels", len(records), MAX_WRITTEN_LABELS),
        ("too_much_metadata", "characters of metadata", metadata, _MAX_METADATA_CHARACTERS),
    ):
        if count > limit:
            raise TooLargeError(
                code, f"The episode would have {count:,} {what}, and the limit is {limit:,}."
            )


def with_metadata(result: Result, metadata_of: MetadataOf) -> Result:
    """It is changed in place."""
    attach_metadata([result, *result.candidates], metadata_of)
    return result


def attach_metadata(
    labelled: Iterable[Result | Candidate | FoundObject], metadata_of: MetadataOf
) -> None:
    """Where a label has none, the field stays unset and is left out of the JSON."""
    for each in labelled:
        if each.label and (metadata := metadata_of(each.label)):
            each.metadata = metadata


def _metadata_text(label: str, metadata: dict[str, Any]) -> str:
    def refusal(fault: str) -> InvalidError:
        return InvalidError("invalid_metadata", f"The metadata of {label!r} {fault}.")

    if not metadata:
        return ""
    if label == UNKNOWN:
        raise refusal("cannot be kept: that label stands for all that has no other")
    try:
        text = json.dumps(metadata, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        size = len(text.encode())
        if size <= MAX_METADATA_BYTES:
            pydantic_core.from_json(text)  # It refuses what is nested too deeply to be sent.
    except (ValueError, TypeError, RecursionError) as error:
        raise refusal(f"is not JSON: {error}") from None
    if size > MAX_METADATA_BYTES:
        raise refusal(f"takes {size:,} bytes, and the limit is {MAX_METADATA_BYTES:,}")
    return text
