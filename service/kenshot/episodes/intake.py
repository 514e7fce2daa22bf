"""From uploaded pictures to supports that are checked and copied, but not yet stored."""

import hashlib
import json
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kenshot.encoders.encoder import Encoder
from kenshot.episodes.classification import framed
from kenshot.episodes.options import stored_crop
from kenshot.errors import BadPictureError, BadPicturesError, InvalidError
from kenshot.images.picture import Picture
from kenshot.images.spool import Span, Spool
from kenshot.stores.records import Episode, Support
from kenshot.tagging.labels import clean_label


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


@dataclass(frozen=True)
class Draft:
    support: Support
    has_own_id: bool
    copy: Span


async def draft(
    submissions: Sequence[Submission], episode: Episode, encoder: Encoder, spool: Spool
) -> list[Draft]:
    """Refuses them all if any is bad, and then names every one that is."""
    labels = [_label(submission.picture) for submission in submissions]
    _check_ids([submission.picture for submission in submissions])

    async def copy(position: int) -> Draft | BadPictureError:
        picture, origin = (
            framed(submissions[position].picture, episode),
            submissions[position].origin,
        )
        try:
            data, sha256 = await encoder.copy(picture)
        except BadPictureError as error:
            return error.with_traceback(None)
        origin = origin or Origin(picture.file_name, sha256, stored_crop(picture.crop))
        label = labels[position]
        support_id = picture.id or _derived_id(label, origin)
        support = Support(support_id, label, **vars(origin), copy_id=secrets.token_hex(12))
        return Draft(support, picture.id is not None, spool.append(data))

    outcomes = await encoder.map(copy, range(len(submissions)))
    BadPicturesError.raise_for([submission.picture.name for submission in submissions], outcomes)
    return [outcome for outcome in outcomes if isinstance(outcome, Draft)]


def resolve(drafts: Sequence[Draft], present: Mapping[str, Support]) -> list[Support]:
    """The support that each draft stands for: one that is there already, if it repeats one."""
    by_id = dict(present)
    by_content = {_content(support): support for support in present.values()}
    supports = []
    for support, has_own_id in ((draft.support, draft.has_own_id) for draft in drafts):
        twin = by_id.get(support.id) if has_own_id else by_content.get(_content(support))
        if twin and by_id[twin.id] is twin and _content(twin) == _content(support):
            support = twin
        by_id[support.id] = by_content[_content(support)] = support
        supports.append(support)
    return supports


def _content(support: Support) -> tuple[str, str | None, str]:
    return support.label, support.crop, support.sha256


def _derived_id(label: str, origin: Origin) -> str:
    return hashlib.sha256(json.dumps([label, origin.crop, origin.sha256]).encode()).hexdigest()[:20]


def _label(picture: Picture) -> str:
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
