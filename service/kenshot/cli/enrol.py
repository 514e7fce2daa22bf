"""`kenshot enrol` brings an episode on a server up to date with a folder or a zip."""

import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from kenshot.cli.batches import Reply, read_picture, send_in_batches
from kenshot.cli.client import (
    Client,
    Json,
    RefusedError,
    episode_path,
    server_options,
    without_none,
)
from kenshot.cli.label_sheet import read_labels
from kenshot.cli.library import as_unicode, find_pictures, picture_at
from kenshot.cli.terminal import (
    SHARE,
    counted,
    exit_if_any_failed,
    label_options,
    multi_label_option,
    print_table,
    progress,
    remark,
)
from kenshot.errors import BadPictureError, InvalidError
from kenshot.images.labelled import Collection, is_index, list_zip
from kenshot.images.labels import LabelFrom
from kenshot.images.picture import Picture
from kenshot.images.zips import open_zip
from kenshot.stores.store import pieces
from kenshot.tagging.answers import clean_label

_SENT_BY = "kenshot-enrol"
_NOUNS = {"supports": "support", "samples": "sample", "validation": "validation picture"}
_LABELS_AT_ONCE, _LABELS_NAMED = 500, 20


@click.command()
@click.argument("episode")
@click.argument(
    "source",
    metavar="[FOLDER_OR_ZIP]",
    type=click.Path(exists=True, path_type=Path),
    required=False,
)
@click.option("--label", help="For every picture, in place of its folder's name.")
@label_options
@click.option(
    "--labels",
    "sheet",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE.csv",
    help="A spreadsheet with the columns `label` and `description`. Any others are metadata.",
)
@click.option("--labels-encoding", metavar="CODE_PAGE", help="Of that file, such as cp1252.")
@click.option(
    "--describe-by-name", is_flag=True, help="A label without a description gets its name."
)
@multi_label_option
@click.option("--samples", is_flag=True, help="Add the pictures as unlabelled samples.")
@click.option(
    "--validation", is_flag=True, help="Keep the pictures to measure on, not as examples."
)
@click.option("--prune", is_flag=True, help="Remove what enrol sent and FOLDER_OR_ZIP now lacks.")
@click.option("-y", "--yes", is_flag=True, help="Prune without asking.")
@click.option("--threshold", type=SHARE, metavar="ETA", help="Set the episode's threshold.")
@click.option("--scorer", metavar="NAME", help="Set the episode's scorer.")
@click.option("--crop", metavar="X,Y,W,H", help="A new episode's region, in fractions.")
@server_options
def enrol(
    episode: str,
    source: Path | None,
    label: str | None,
    label_from: LabelFrom | None,
    zip_encoding: str | None,
    sheet: Path | None,
    labels_encoding: str | None,
    describe_by_name: bool,
    samples: bool,
    validation: bool,
    prune: bool,
    yes: bool,
    url: str,
    api_key: str | None,
    **settings: Any,
) -> None:
    """Upload labelled examples to an episode.

    A picture's label is the folder that holds it, and those in `unknown` are counter-examples.
    The episode is made if need be. Run again, it sends only what is new. It goes on past files
    that it cannot read, lists them, and then exits with 3.

    \b
    kenshot enrol pets a-folder-per-label
    kenshot enrol pets rex.jpg --label dog
    kenshot enrol pets a-folder-per-label --prune
    kenshot enrol pets unsorted-photos --samples
    kenshot enrol pets other-photos-by-label --validation
    kenshot enrol shop packshots --labels products.csv
    """
    if samples + (label is not None) + (label_from is not None) > 1:
        raise click.UsageError("Give only one of --label, --label-from and --samples.")
    if samples and (prune or validation):
        raise click.UsageError("--samples goes with neither --prune nor --validation.")
    needs_source = samples or validation or prune or label is not None
    if not source and (needs_source or not (sheet or describe_by_name)):
        raise click.UsageError("Missing argument 'FOLDER_OR_ZIP'.")
    label = None if label is None else clean_label(label)
    labels = read_labels(sheet, labels_encoding) if sheet else []
    client = Client(url, api_key)
    kind = "samples" if samples else "validation" if validation else "supports"
    upload, noun = _Upload(client, episode, without_none(settings), kind), _NOUNS[kind]
    if source:
        upload.send(source, label, label_from, zip_encoding)
        added = counted(upload.added, noun)
        remark(f"{episode}: added {added}; {len(upload.ids) - upload.added:,} there already.")
    if upload.corrected:
        remark(f"Left {counted(len(upload.corrected), 'correction')} alone:")
        for support in upload.corrected:
            remark(f"  {support['file'] or support['id']} stays {support['label']}")
    if sheet or describe_by_name:
        upload.write_labels(labels, describe_by_name)
        _report_labels(episode, list(client.list_all(upload.labels)))
    compares = source and not samples and (prune or label is None)
    listed = client.list_all(upload.target, label=label) if compares else []
    lacking = [support for support in listed if support["id"] not in upload.ids]
    others = [support for support in lacking if support["sent_by"] == _SENT_BY]
    if prune and (foreign := len(lacking) - len(others)):
        remark(f"Kept {counted(foreign, noun)} that came another way, such as by the API.")
    if others and not prune:
        remark(f"It also has {len(others):,} that {source} lacks. --prune removes those.")
    elif others and upload.failures:
        remark("Nothing is pruned while files cannot be used: a support may be their only copy.")
    elif others:
        print_table(sorted((each["label"], each["file"] or each["id"]) for each in others))
        if not yes:
            click.confirm(f"Remove these from {episode}?", abort=True, err=True)
        for support in progress("Removing", others):
            client.call("DELETE", f"{upload.target}/{support['id']}")
        remark(f"Removed {counted(len(others), noun)}.")
    exit_if_any_failed(upload.failures)


def _report_labels(episode: str, labels: Sequence[Json]) -> None:
    """A label that the sheet spells otherwise than its folder shows up as one without supports."""
    described, annotated = (sum(bool(x[k]) for x in labels) for k in ("descriptions", "metadata"))
    remark(
        f"{episode} has {counted(len(labels), 'label')}: {described:,} with descriptions, "
        f"{annotated:,} with metadata."
    )
    if idle := [each["label"] for each in labels if not (each["supports"] or each["descriptions"])]:
        remark(f"{len(idle):,} of them cannot be given, for want of a support or a description:")
        remark(f"  {', '.join(idle[:_LABELS_NAMED])}{', …' if idle[_LABELS_NAMED:] else ''}")


class _Upload:
    def __init__(self, client: Client, episode_id: str, settings: Json, kind: str) -> None:
        """`kind` is one of `_NOUNS`."""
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
        if source.is_dir() or not (zipfile.is_zipfile(source) or source.suffix.lower() == ".zip"):
            return self._send_new(self._labelled(_collection_at(source), source, label, label_from))
        with open_zip(source, str(source)) as archive:
            if any(map(is_index, archive.namelist())) and not self._are_samples:
                return self._send_export(source, {"label": label, "zip_encoding": encoding})
            collection = list_zip(archive, encoding)
            return self._send_new(self._labelled(collection, source, label, label_from))

    def write_labels(self, labels: Sequence[Json], describe_by_name: bool) -> None:
        self._make_or_update()
        for piece in pieces(labels, _LABELS_AT_ONCE):
            self._client.call_with_retries("POST", self.labels, json={"labels": piece})
        if describe_by_name:
            self._client.call_with_retries("POST", self.supports, json={"describe_by_name": True})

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
        try:
            self._client.call("PATCH", self._path, json=self._settings)
        except RefusedError as error:
            if error.code != "episode_not_found":
                raise
            return False
        return True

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
        data = None if self._are_samples else {"labels": labels, "sent_by": _SENT_BY}
        try:
            answer = self._client.call_with_retries("POST", self.target, data=data, files=files)
            return list(answer[self._kind])
        except RefusedError as error:
            if not error.files:
                raise
            if len(batch) == 1:
                return [BadPictureError(error.files[0]["code"], error.files[0]["detail"])]
        return [reply for picture in batch for reply in self._send_batch([picture])]


def _collection_at(source: Path) -> Collection:
    """Named from the source down, so that the server learns nothing of the folders above."""
    root = source if source.is_dir() else source.parent
    found = map(picture_at, find_pictures([source]))
    return Collection([replace(p, name=str(Path(p.name).relative_to(root))) for p in found])
