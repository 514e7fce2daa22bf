"""Weights on Hugging Face, fetched once into its cache."""

import hashlib
import json
import logging
import os
import struct
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict
from safetensors import SafetensorError, safe_open

from kenshot.errors import SetupError

log = logging.getLogger(__name__)

_HEADER_LENGTH = struct.Struct("<Q")  # With which a safetensors file starts.
_MAX_HEADER_BYTES = 1 << 20


class Entry(BaseModel):
    """A part of a manifest. A misspelt key, or a number in quotes, is an error."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)


class Excerpt(Entry):
    """The tensors of a safetensors file whose names start alike, and which lie in one run."""

    prefix: str
    sha256: str
    """Of that run of bytes."""

    def is_in(self, path: Path) -> bool:
        """Whether the file is there, with a header and then that run, undamaged."""
        try:
            with safe_open(path, "numpy"), path.open("rb") as file:
                (length,) = _HEADER_LENGTH.unpack(file.read(_HEADER_LENGTH.size))
                file.seek(length, os.SEEK_CUR)
                return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256
        except (FileNotFoundError, SafetensorError):
            return False


class HubWeights(Entry):
    """A file at a pinned revision."""

    repository: str
    revision: str
    file: str
    only: Excerpt | None = None

    def fetch(self) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            if self.only:
                return self._fetch_excerpt(self.only)
            return Path(hf_hub_download(self.repository, self.file, revision=self.revision))
        except Exception as error:  # The client passes on the errors of whatever is below it.
            raise SetupError(
                "download_failed",
                f"{self.repository} could not be fetched from Hugging Face, which the first "
                f"start needs to reach: {error}",
            ) from error

    def _fetch_excerpt(self, excerpt: Excerpt) -> Path:
        from filelock import FileLock
        from huggingface_hub import constants

        path = Path(constants.HF_ASSETS_CACHE, "kenshot", f"{excerpt.sha256}.safetensors")
        if excerpt.is_in(path):
            return path
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not excerpt.is_in(path):
                self._download(excerpt.prefix, partial := path.with_suffix(".partial"))
                if not excerpt.is_in(partial):
                    partial.unlink()
                    raise ValueError("what arrived lacks the checksum that the manifest gives.")
                partial.replace(path)
        return path

    def _download(self, prefix: str, partial: Path) -> None:
        """As a safetensors file of its own. It goes on from where an earlier try broke off."""
        header, first, end = self._locate(prefix)
        if not partial.exists() or partial.stat().st_size < len(header):
            partial.write_bytes(header)
        with partial.open("ab") as file:
            done, total = file.tell() - len(header), end - first
            chunks = self._resumed_range(first + done, end)
            file.writelines(_with_progress(chunks, self.repository, done, total))

    def _locate(self, prefix: str) -> tuple[bytes, int, int]:
        """A header for those tensors alone, and where their run starts and ends in the file."""
        start = b"".join(self._range(0, _MAX_HEADER_BYTES))
        data_start = _HEADER_LENGTH.size + _HEADER_LENGTH.unpack_from(start)[0]
        entries: dict[str, Any] = json.loads(start[_HEADER_LENGTH.size : data_start])
        wanted = {name: entry for name, entry in entries.items() if name.startswith(prefix)}
        first, *_, end = sorted(x for entry in wanted.values() for x in entry["data_offsets"])
        for entry in wanted.values():
            entry["data_offsets"] = [offset - first for offset in entry["data_offsets"]]
        header = json.dumps(wanted).encode()
        header += b" " * (-len(header) % 8)  # Tensors are mapped in place, so they must be aligned.
        return _HEADER_LENGTH.pack(len(header)) + header, data_start + first, data_start + end

    def _resumed_range(self, first: int, end: int) -> Iterator[bytes]:
        """A line that breaks is tried again, for as long as each try brings something."""
        while (start := first) < end:
            try:
                for chunk in self._range(first, end):
                    first += len(chunk)
                    yield chunk
            except Exception as error:
                if first == start:
                    raise
                log.warning("The download broke off, and goes on: %s", error)
            if first == start:
                raise ValueError("the file ends too early.")

    def _range(self, first: int, end: int) -> Iterator[bytes]:
        from huggingface_hub import constants, get_session, hf_hub_url
        from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

        url = hf_hub_url(self.repository, self.file, revision=self.revision)
        headers = build_hf_headers() | {"Range": f"bytes={first}-{end - 1}"}
        timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
        with get_session().stream("GET", url, headers=headers, timeout=timeout) as response:
            if response.raise_for_status().status_code != HTTPStatus.PARTIAL_CONTENT:
                raise ValueError("the server does not serve parts of a file.")
            yield from response.iter_bytes()


def _with_progress(chunks: Iterator[bytes], name: str, done: int, total: int) -> Iterator[bytes]:
    """A bar on a terminal, and elsewhere a line in the log at each tenth."""
    from tqdm import tqdm

    with tqdm(desc=name, initial=done, total=total, unit="B", unit_scale=True, disable=None) as bar:
        for chunk in chunks:
            yield chunk
            bar.update(len(chunk))
            before, done = done, done + len(chunk)
            if bar.disable and 10 * done // total > 10 * before // total:
                log.info("Fetched %d%% of %s (%.0f MB).", 100 * done // total, name, total / 1e6)
