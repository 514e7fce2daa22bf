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
_CHUNK_BYTES = 1 << 18


class Entry(BaseModel):
    """A part of a manifest. A misspelt key, or a number in quotes, is an error."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)


class Excerpt(Entry):
    """The tensors of a safetensors file whose names start alike, and which lie in one run."""

    prefix: str
    sha256: str
    """Of that run of bytes."""

    @property
    def file(self) -> str:
        return f"{self.sha256}.safetensors"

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

    def is_in(self, folder: Path) -> bool:
        """Whether it has been fetched into that folder. Only `fetch` looks for damage."""
        return (folder / self.only.file).exists() if self.only else bool(self._cached_whole(folder))

    def fetch(self, folder: Path | None = None) -> Path:
        """Into the hub's cache, or into this folder."""
        try:
            if self.only:
                return self._fetch_excerpt(self.only, folder or own_cache())
            return self._fetch_whole(folder)
        except Exception as error:  # The client passes on the errors of whatever is below it.
            raise SetupError(
                "download_failed",
                f"{self.repository} could not be fetched from Hugging Face, which its first "
                f"use needs to reach: {error}",
            ) from error

    def _cached_whole(self, folder: Path | None = None) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.repository, self.file, folder, self.revision)
        return Path(found) if isinstance(found, str) else None

    def _fetch_whole(self, folder: Path | None = None) -> Path:
        from huggingface_hub import hf_hub_download

        path = hf_hub_download(self.repository, self.file, revision=self.revision, cache_dir=folder)
        return Path(path)

    def _fetch_excerpt(self, excerpt: Excerpt, folder: Path) -> Path:
        from filelock import FileLock

        path = folder / excerpt.file
        if excerpt.is_in(path):
            return path
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not excerpt.is_in(path):
                self._cut_out(excerpt.prefix, partial := path.with_suffix(".partial"))
                if not excerpt.is_in(partial):
                    partial.unlink()
                    raise ValueError("what arrived lacks the checksum that the manifest gives.")
                partial.replace(path)
        return path

    def _cut_out(self, prefix: str, partial: Path) -> None:
        """As a safetensors file of its own. It goes on from where an earlier try broke off."""
        header, first, end = _locate(prefix, b"".join(self._range(0, _MAX_HEADER_BYTES)))
        if not partial.exists() or partial.stat().st_size < len(header):
            partial.write_bytes(header)
        with partial.open("ab") as file:
            done, total = file.tell() - len(header), end - first
            chunks = self._resumed_range(first + done, end)
            file.writelines(_with_progress(chunks, self.repository, done, total))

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
        """From the whole file if the hub's cache has it, or if the server sends nothing less."""
        from huggingface_hub import constants, hf_hub_url
        from huggingface_hub.utils import (  # type: ignore[attr-defined]
            build_hf_headers,
            hf_raise_for_status,
            http_stream_backoff,
        )

        if not self._cached_whole():
            url = hf_hub_url(self.repository, self.file, revision=self.revision)
            # A server that compresses may ignore the range.
            wanted = {"Range": f"bytes={first}-{end - 1}", "Accept-Encoding": "identity"}
            headers, timeout = build_hf_headers() | wanted, constants.HF_HUB_DOWNLOAD_TIMEOUT
            with http_stream_backoff("GET", url, headers=headers, timeout=timeout) as response:
                hf_raise_for_status(response)
                if response.status_code == HTTPStatus.PARTIAL_CONTENT:
                    yield from response.iter_bytes()
                    return
        with self._fetch_whole().open("rb") as file:
            file.seek(first)
            while chunk := file.read(min(_CHUNK_BYTES, end - file.tell())):
                yield chunk


def own_cache() -> Path:
    """Kenshot's folder in the hub's cache."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "kenshot")


def _locate(prefix: str, start: bytes) -> tuple[bytes, int, int]:
    """From a file's start: a header for those tensors alone, and where their run lies in it."""
    data_start = _HEADER_LENGTH.size + _HEADER_LENGTH.unpack_from(start)[0]
    entries: dict[str, Any] = json.loads(start[_HEADER_LENGTH.size : data_start])
    wanted = {name: entry for name, entry in entries.items() if name.startswith(prefix)}
    first, *_, end = sorted(x for entry in wanted.values() for x in entry["data_offsets"])
    for entry in wanted.values():
        entry["data_offsets"] = [offset - first for offset in entry["data_offsets"]]
    header = json.dumps(wanted).encode()
    header += b" " * (-len(header) % 8)  # Tensors are mapped in place, so they must be aligned.
    return _HEADER_LENGTH.pack(len(header)) + header, data_start + first, data_start + end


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
