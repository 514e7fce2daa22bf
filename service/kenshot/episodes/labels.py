"""What can be said of a label, within which limits, and how it reaches the answers."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pydantic_core

from kenshot.episodes.repository import MetadataOf
from kenshot.errors import InvalidError, TooLargeError
from kenshot.schema import (
    MAX_DESCRIPTIONS,
    MAX_LABEL_LENGTH,
    MAX_METADATA_BYTES,
    Descriptions,
    Input,
    Label,
    Metadata,
)
from kenshot.stores.store import LabelRecord
from kenshot.tagging.answers import UNKNOWN, Candidate, Result, Tag, clean_label
from kenshot.tagging.detections import FoundObject

# For an episode. They keep its export small enough to be read back.
MAX_WRITTEN_LABELS = 50_000
_MAX_METADATA_CHARACTERS = 16_000_000
_MAX_EPISODE_DESCRIPTIONS = 10_000


class LabelUpdate(NamedTuple):
    """Checked, and as it is stored. What is None stays as it is, and what is empty is cleared."""

    label: str
    descriptions: Sequence[str] | None = None
    metadata: str | None = None


class LabelWrites(NamedTuple):
    """What a request says of labels."""

    updates: Sequence[LabelUpdate] = ()
    describe_by_name: bool = False
    """Then each label of the episode that is left without a description gets its name as one."""


NO_LABELS = LabelWrites()


class LabelSettings(Input):
    """A label to make or update. What is left out stays as it is."""

    label: Label
    descriptions: Descriptions | None = None
    """They replace the label's, and `[]` clears them. With any, it needs no support."""
    metadata: Metadata | None = None
    """It replaces the label's whole, and `{}` clears it."""


def checked(labels: Iterable[LabelSettings]) -> list[LabelUpdate]:
    updates = []
    for each in labels:
        label = clean_label(each.label)
        metadata = None if each.metadata is None else _metadata_text(label, each.metadata)
        texts = None if each.descriptions is None else _texts(label, each.descriptions)
        updates.append(LabelUpdate(label, texts, metadata))
    for label, count in Counter(update.label for update in updates).items():
        if count > 1:
            raise InvalidError(
                "repeated_label", f"{label!r} is listed {count} times. List it once."
            )
    return updates


def described_by_name(words: Iterable[str]) -> list[LabelUpdate]:
    labels = dict.fromkeys(map(clean_label, words))
    if UNKNOWN in labels:
        raise InvalidError(
            "invalid_label",
            f"`{UNKNOWN}` is no word for a thing: it is the answer where no label fits.",
        )
    return [LabelUpdate(label, [label]) for label in labels]


def merged(record: LabelRecord, into: LabelRecord) -> LabelRecord:
    """Metadata is never mixed, which could give one product the price of another."""
    metadata = None if into.label == UNKNOWN else into.metadata or record.metadata
    new = {t: copy_id for t, copy_id in record.descriptions.items() if t not in into.descriptions}
    _check_count(into.label, len(into.descriptions) + len(new))
    return LabelRecord(into.label, {**into.descriptions, **new}, metadata)


def check_labels(records: Sequence[LabelRecord]) -> None:
    """Refuses them if they are more than one episode may have."""
    metadata = sum(len(record.metadata or "") for record in records)
    texts = sum(len(record.descriptions) for record in records)
    for code, what, count, limit in (
        ("too_many_labels", "written labels", len(records), MAX_WRITTEN_LABELS),
        ("too_much_metadata", "characters of metadata", metadata, _MAX_METADATA_CHARACTERS),
        ("too_many_descriptions", "descriptions", texts, _MAX_EPISODE_DESCRIPTIONS),
    ):
        if count > limit:
            raise TooLargeError(
                code, f"The episode would have {count:,} {what}, and the limit is {limit:,}."
            )


def with_metadata(result: Result, metadata_of: MetadataOf) -> Result:
    """It is changed in place."""
    attach_metadata([result, *result.candidates, *(result.tags or ())], metadata_of)
    return result


def attach_metadata(
    labelled: Iterable[Result | Candidate | Tag | FoundObject], metadata_of: MetadataOf
) -> None:
    """Where a label has none, the field stays unset and is left out of the JSON."""
    for each in labelled:
        if each.label and (metadata := metadata_of(each.label)):
            each.metadata = metadata


def _texts(label: str, descriptions: Sequence[str]) -> list[str]:
    _check_count(label, len(descriptions))
    texts = [unicodedata.normalize("NFC", text).strip() for text in descriptions]
    for text in texts:
        if not 0 < len(text) <= MAX_LABEL_LENGTH:
            raise InvalidError(
                "description_too_long" if text else "invalid_description",
                f"A description has 1 to {MAX_LABEL_LENGTH} characters, but {text[:40]!r}, of the "
                f"label {label!r}, has {len(text):,}.",
            )
    return list(dict.fromkeys(texts))


def _check_count(label: str, descriptions: int) -> None:
    if descriptions > MAX_DESCRIPTIONS:
        raise TooLargeError(
            "too_many_descriptions",
            f"The label {label!r} would have {descriptions:,} descriptions, and the limit is "
            f"{MAX_DESCRIPTIONS}.",
        )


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
