"""From uploaded pictures to supports that are checked and copied, but not yet stored."""

import hashlib
import json
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from kenshot.episodes.classification import framed
from kenshot.episodes.options import stored_crop
from kenshot.errors import BadPictureError, BadPicturesError, ConflictError, InvalidError
from kenshot.images.picture import Picture
from kenshot.images.spool import Span, Spool
from kenshot.runtime.encoder import Encoder
from kenshot.stores.store import Episode, Support
from kenshot.tagging.answers import clean_label

T = TypeVar("T")


@dataclass(frozen=True)
class Origin:
    """What an export says of the file that a copy was made from."""

    file: str | None
    sha256: str
    crop: str | None


@dataclass(frozen=True)
class Submission:
    picture: Picture
    origin: Origin | None = None
    exported_crop: str | None = None
    """That of the episode that it was exported from."""


@dataclass(frozen=True)
class Draft:
    support: Support
    has_own_id: bool
    copy: Span


async def draft(
    submissions: Sequence[Submission], episode: Episode, encoder: Encoder, spool: Spool
) -> list[Draft]:
    submissions = [_framed(submission, episode) for submission in submissions]
    pictures = [submission.picture for submission in submissions]
    labels = [label_of(picture) for picture in pictures]
    _check_ids(pictures)

    async def copy(picture: Picture) -> tuple[Span, Origin]:
        data, sha256 = await encoder.copy(picture)
        return spool.append(data), Origin(picture.file_name, sha256, stored_crop(picture.crop))

    drafts, copies = [], await all_or_none(encoder, copy, pictures)
    for submission, label, (span, seen) in zip(submissions, labels, copies, strict=True):
        origin, own_id = submission.origin or seen, submission.picture.id
        support_id = own_id or _derived_id(label, origin)
        support = Support(support_id, label, **vars(origin), copy_id=secrets.token_hex(12))
        drafts.append(Draft(support, own_id is not None, span))
    return drafts


async def all_or_none(
    encoder: Encoder, work: Callable[[Picture], Awaitable[T]], pictures: Sequence[Picture]
) -> list[T]:
    """Refuses them all if any is bad, and then names every one that is."""

    async def attempt(picture: Picture) -> T | BadPictureError:
        try:
            return await work(picture)
        except BadPictureError as error:
            return error.with_traceback(None)

    outcomes = await encoder.map(attempt, pictures)
    named = zip(pictures, outcomes, strict=True)
    if faults := [(p.name, error) for p, error in named if isinstance(error, BadPictureError)]:
        raise BadPicturesError(faults)
    return [outcome for outcome in outcomes if not isinstance(outcome, BadPictureError)]


def resolve(drafts: Sequence[Draft], present: Mapping[str, Support]) -> list[Support]:
    """The support that each draft stands for: one that is there already, if it repeats one."""
    by_id = dict(present)
    by_content = {_content(support): support for support in present.values()}
    supports, answered = [], set()
    for support, has_own_id in ((draft.support, draft.has_own_id) for draft in drafts):
        twin = by_id.get(support.id) if has_own_id else by_content.get(_content(support))
        if twin and by_id[twin.id] is twin and _content(twin) == _content(support):
            support = twin
        elif support.id in answered and not has_own_id:  # Its id went with a relabelled support.
            support = replace(support, id=support.copy_id)
        answered.add(support.id)
        by_id[support.id] = by_content[_content(support)] = support
        supports.append(support)
    return supports


def _framed(submission: Submission, episode: Episode) -> Submission:
    """An exported copy was cropped when it was made, and must not be cropped again."""
    picture, origin = framed(submission.picture, episode), submission.origin
    if origin is None:
        return Submission(picture)
    wanted = stored_crop(picture.crop)
    if wanted in (None, origin.crop, submission.exported_crop):
        return Submission(replace(picture, crop=None), origin)
    if origin.crop is None:
        return Submission(picture, replace(origin, crop=wanted))
    raise ConflictError(
        "crop_fixed",
        f"{picture.name} was exported with the crop {origin.crop}, and the rest of it is gone, so "
        f"it cannot take the crop {wanted}. Enrol the original pictures.",
    )


def _content(support: Support) -> tuple[str, str | None, str]:
    return support.label, support.crop, support.sha256


def _derived_id(label: str, origin: Origin) -> str:
    return hashlib.sha256(json.dumps([label, origin.crop, origin.sha256]).encode()).hexdigest()[:20]


def label_of(picture: Picture) -> str:
    if picture.label is None:
        raise InvalidError(
            "missing_label",
            f"{picture.name} has no label. Send one `label` for all the pictures or one of "
            "`labels` for each; in a zip, put each picture in a folder named for its label.",
        )
    return clean_label(picture.label)


def _check_ids(pictures: Sequence[Picture]) -> None:
    for support_id, count in Counter(picture.id for picture in pictures).items():
        if support_id is not None and count > 1:
            raise InvalidError(
                "repeated_id", f"{count} supports have the id {support_id!r}. Give each its own."
            )
