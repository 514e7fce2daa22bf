"""Sending a folder or a zip to an episode on a server."""

import hashlib
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from kenshot.cli.batches import Reply, read_picture, send_in_batches
from kenshot.cli.client import (
    Client,
    Json,
    RefusedError,
    episode_path,
)
from kenshot.cli.library import as_unicode, find_pictures, picture_at
from kenshot.cli.terminal import (
    progress,
)
from kenshot.errors import BadPictureError, InvalidError
from kenshot.images.labelled import Collection, is_index, list_zip
from kenshot.images.labels import LabelFrom
from kenshot.images.picture import Picture
from kenshot.images.zips import open_zip
from kenshot.stores.store import pieces
from kenshot.tagging.answers import clean_label

SENT_BY = "kenshot-enrol"
_LABELS_AT_ONCE = 500


class Upload:
    def __init__(self, client: Client, episode_id: str, settings: Json, kind: str) -> None:
        """`kind` is supports, samples or validation."""
        self._kind, self._are_samples = kind, kind == "samples"
        self._client, self._id, self._settings = client, episode_id, settings
        self._path = episode_path(episode_id)
        self.supports, self.labels = f"{self._path}/supports", f"{self._path}/labels"
        self.target = f"{self._path}/{kind}"
        self.added = 0
        self.corrected: list[Json] = []
        self.ids: set[str] = set()
        """Of the supports that stand for a picture of the source."""
        self.failures: list[tuple[str, str]] = []

    def send(
        self, source: Path, label: str | None, label_from: LabelFrom | None, encoding: str | None
    ) -> None:
        if not _is_zip(source):
            return self._send_new(self._labelled(_collection_at(source), source, label, label_from))
        if is_export(source) and not self._are_samples:
            return self._send_export(source, {"label": label, "zip_encoding": encoding})
        with open_zip(source, str(source)) as archive:
            collection = list_zip(archive, encoding)
            return self._send_new(self._labelled(collection, source, label, label_from))

    def replace_all(self, source: Path, params: Json) -> Json:
        """In one request."""
        # An export says itself who sent each of its pictures.
        params = params | self._settings | {"sent_by": None if is_export(source) else SENT_BY}
        with zipped(source) as file:
            return self._client.write("PUT", self._path, params=params, content=file)

    def summary_of(self, change_id: str | None) -> str:
        if change_id is None:
            return "Nothing differed."
        kept = self._client.list_all(f"{self._path}/changes")
        return next((each["summary"] for each in kept if each["id"] == change_id), "Changed.")

    def episode(self) -> Json | None:
        return self._if_there("GET")

    def write_labels(self, labels: Sequence[Json], describe_by_name: bool) -> None:
        self._make_or_update()
        for piece in pieces(labels, _LABELS_AT_ONCE):
            self._client.write("POST", self.labels, json={"labels": piece})
        if describe_by_name:
            self._client.write("POST", self.supports, json={"describe_by_name": True})

    def _labelled(
        self, collection: Collection, source: Path, label: str | None, label_from: LabelFrom | None
    ) -> list[Picture]:
        """With the strays, so that they are reported."""
        if not collection.pictures:
            raise InvalidError("no_pictures", f"{source} holds no pictures.")
        if label is not None or self._are_samples:
            return [replace(picture, label=label) for picture in collection.pictures]
        collection = collection.labelled(label_from)
        if all(picture.label is None for picture in collection.pictures):
            raise InvalidError(
                "missing_label",
                f"{source} has no folder per label. Name the label with --label, or take each "
                "file's name for it with --label-from file.",
            )
        return collection.pictures + collection.strays

    def _count(self, support: Json) -> None:
        self.added += support.get("created", False)
        self.ids.add(support["id"])
        self.corrected += [support] if support.get("corrected") else []

    def _update(self) -> bool:
        """Gives the episode its settings. False if there is no such episode."""
        return self._if_there("PATCH", json=self._settings) is not None

    def _if_there(self, method: str, **request: Any) -> Json | None:
        try:
            return self._client.call(method, self._path, **request)
        except RefusedError as error:
            if error.code != "episode_not_found":
                raise
            return None

    def _send_export(self, source: Path, params: Json) -> None:
        """Whole, because only the service can restore its ids and settings."""
        path = self.target
        if self._kind == "validation":
            self._make_or_update()
        elif not self._update():
            path, params = "v1/episodes", params | self._settings | {"id": self._id}
        with source.open("rb") as file:
            for support in self._client.call("POST", path, params=params, content=file)[self._kind]:
                self._count(support)

    def _make_or_update(self) -> None:
        if not self._update():
            self._client.call("POST", "v1/episodes", json=self._settings | {"id": self._id})

    def _send_new(self, pictures: list[Picture]) -> None:
        self._make_or_update()
        new = self._only_new(pictures)
        sent = send_in_batches(new, self._send_batch)
        for picture, support in progress("Enrolling", sent, len(new)):
            if isinstance(support, BadPictureError):
                self.failures.append((picture.name, support.detail))
            else:
                self._count(support)

    def _only_new(self, pictures: Sequence[Picture]) -> list[Picture]:
        """Notes the others in `ids` or `failures`."""
        present: dict[tuple[str | None, str], list[Json]] = {}
        for stored in self._client.list_all(self.target):
            present.setdefault((stored.get("label"), stored["sha256"]), []).append(stored)
        new = []
        for picture in progress("Comparing", pictures):
            try:
                digest = hashlib.sha256(read_picture(picture)).hexdigest()
                same = present.get((self._label_of(picture), digest), [])
            except InvalidError as error:
                self.failures.append((picture.name, error.detail))
            else:
                self.ids.update(support["id"] for support in same)
                # A support that nobody has claimed is sent again, so that it can be pruned later.
                is_there = any(self._are_samples or each["sent_by"] for each in same)
                new += [] if is_there else [picture]
        return new

    def _label_of(self, picture: Picture) -> str | None:
        if self._are_samples:
            return None
        if picture.label is None:
            raise InvalidError("missing_label", "It is in no label's folder.")
        return clean_label(picture.label)

    def _send_batch(self, batch: Sequence[Picture]) -> Sequence[Reply]:
        """The service refuses a request with a bad picture, so the rest are sent again."""
        names = [as_unicode(picture.name) for picture in batch]
        files = [("images", (name, each.read())) for name, each in zip(names, batch, strict=True)]
        labels = [picture.label for picture in batch]
        data = None if self._are_samples else {"labels": labels, "sent_by": SENT_BY}
        try:
            answer = self._client.call_with_retries("POST", self.target, data=data, files=files)
            return list(answer[self._kind])
        except RefusedError as error:
            if not error.files:
                raise
            if len(batch) == 1:
                return [BadPictureError(error.files[0]["code"], error.files[0]["detail"])]
        return [reply for picture in batch for reply in self._send_batch([picture])]


def is_export(source: Path) -> bool:
    if not _is_zip(source):
        return False
    with open_zip(source, str(source)) as archive:
        return any(map(is_index, archive.namelist()))


def zipped(source: Path) -> IO[bytes]:
    """For a request that has to hold all the pictures, a folder is packed on disk."""
    if source.is_file():
        return source.open("rb")
    file = tempfile.TemporaryFile()  # noqa: SIM115
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for name in progress("Packing", find_pictures([source])):
            archive.write(name, as_unicode(str(Path(name).relative_to(source))))
    file.seek(0)
    return file


def _is_zip(source: Path) -> bool:
    return not source.is_dir() and (zipfile.is_zipfile(source) or source.suffix.lower() == ".zip")


def _collection_at(source: Path) -> Collection:
    """Named from the source down, so that the server learns nothing of the folders above."""
    root = source if source.is_dir() else source.parent
    found = map(picture_at, find_pictures([source]))
    return Collection([replace(p, name=str(Path(p.name).relative_to(root))) for p in found])
