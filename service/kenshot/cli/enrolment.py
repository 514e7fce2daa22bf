"""Brings an episode on a server up to date with a folder or a zip."""

import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kenshot.cli.batches import contents, outcomes
from kenshot.cli.library import as_unicode, find_pictures, picture_at
from kenshot.cli.remote import Json, RefusedError, Remote, episode_path, given
from kenshot.cli.terminal import progress
from kenshot.errors import BadPictureError, InvalidError
from kenshot.images.labelled import is_index, open_zip, read_zip
from kenshot.images.picture import Picture
from kenshot.tagging.answers import clean_label


@dataclass
class Outcome:
    added: int = 0
    ids: set[str] = field(default_factory=set)
    """Of the supports that stand for a picture of the source."""
    faults: list[tuple[str, str]] = field(default_factory=list)

    def count(self, support: Json) -> None:
        self.added += support.get("created", False)
        self.ids.add(support["id"])


class Enrolment:
    def __init__(self, remote: Remote, episode_id: str, settings: Json) -> None:
        self._remote = remote
        self._id = episode_id
        self._path = episode_path(episode_id)
        self._settings = given(settings)

    def send(self, source: Path, label: str | None) -> Outcome:
        if source.is_dir() or not (zipfile.is_zipfile(source) or source.suffix.lower() == ".zip"):
            return self._send_new(_pictures_at(source), label, source)
        with open_zip(source, str(source)) as archive:
            if any(map(is_index, archive.namelist())):
                return self._send_export(source, label)
            return self._send_new(read_zip(archive).pictures, label, source)

    def others(self, outcome: Outcome, label: str | None) -> list[Json]:
        """The supports, of that label if one is given, that stand for no picture of the source."""
        supports = self._remote.list_all(f"{self._path}/supports", label=label)
        return [support for support in supports if support["id"] not in outcome.ids]

    def remove(self, supports: Sequence[Json]) -> None:
        with progress("Removing", len(supports)) as bar:
            for support in supports:
                self._remote.call("DELETE", f"{self._path}/supports/{support['id']}")
                bar.update()

    def _update(self) -> bool:
        """Gives the episode its settings. False if there is no such episode."""
        try:
            self._remote.call("PATCH", self._path, json=self._settings)
        except RefusedError as error:
            if error.code != "episode_not_found":
                raise
            return False
        return True

    def _send_export(self, source: Path, label: str | None) -> Outcome:
        """Whole, because only the service can restore its ids and settings."""
        path, params = f"{self._path}/supports", {"label": label}
        if not self._update():
            path, params = "v1/episodes", params | self._settings | {"id": self._id}
        outcome = Outcome()
        with source.open("rb") as file:
            for support in self._remote.call("POST", path, params=params, content=file)["supports"]:
                outcome.count(support)
        return outcome

    def _send_new(self, pictures: list[Picture], label: str | None, source: Path) -> Outcome:
        if not pictures:
            raise InvalidError("no_pictures", f"{source} holds no pictures.")
        if label is not None:
            pictures = [replace(picture, label=label) for picture in pictures]
        elif all(picture.label is None for picture in pictures):
            raise InvalidError(
                "missing_label", f"{source} has no folder per label. Name the label with --label."
            )
        if not self._update():
            self._remote.call("POST", "v1/episodes", json=self._settings | {"id": self._id})
        outcome = Outcome()
        new = self._only_new(pictures, outcome)
        with progress("Enrolling", len(new)) as bar:
            for picture, support in outcomes(new, self._upload):
                if isinstance(support, BadPictureError):
                    outcome.faults.append((picture.name, support.detail))
                else:
                    outcome.count(support)
                bar.update()
        return outcome

    def _only_new(self, pictures: Sequence[Picture], outcome: Outcome) -> list[Picture]:
        """Enters the others in the outcome."""
        present: dict[tuple[str, str], list[Json]] = {}
        for support in self._remote.list_all(f"{self._path}/supports"):
            present.setdefault((support["label"], support["sha256"]), []).append(support)
        new = []
        with progress("Comparing", len(pictures)) as bar:
            for picture in pictures:
                try:
                    digest = hashlib.sha256(contents(picture)).hexdigest()
                    twins = present.get((_label_of(picture), digest), [])
                except InvalidError as error:
                    outcome.faults.append((picture.name, error.detail))
                else:
                    outcome.ids.update(twin["id"] for twin in twins)
                    new += [] if twins else [picture]
                bar.update()
        return new

    def _upload(self, batch: Sequence[Picture]) -> Sequence[Json | BadPictureError]:
        """The service refuses a request with a bad picture, so the rest are sent again."""
        names = [as_unicode(picture.name) for picture in batch]
        files = [("images", (name, each.read())) for name, each in zip(names, batch, strict=True)]
        form = {"data": {"labels": [picture.label for picture in batch]}, "files": files}
        try:
            return list(self._remote.insist("POST", f"{self._path}/supports", **form)["supports"])
        except RefusedError as error:
            if not error.files:
                raise
            if len(batch) == 1:
                return [BadPictureError(error.files[0]["code"], error.files[0]["detail"])]
        return [outcome for picture in batch for outcome in self._upload([picture])]


def _pictures_at(source: Path) -> list[Picture]:
    """Named from the source down, so that the server learns nothing of the folders above."""
    root = source if source.is_dir() else source.parent
    pictures = []
    for name in find_pictures([source]):
        path = Path(name).relative_to(root)
        pictures.append(replace(picture_at(name), name=str(path), label=path.parent.name or None))
    return pictures


def _label_of(picture: Picture) -> str:
    if picture.label is None:
        raise InvalidError("missing_label", "It is in no label's folder.")
    return clean_label(picture.label)
