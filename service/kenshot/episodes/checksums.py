"""For what is cached in the store, so that damage is noticed and never changes an answer."""

import zlib

_CHECKSUM_BYTES = 4


def with_checksum(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)


def without_checksum(stored: bytes) -> bytes | None:
    """None if it is damaged."""
    data, checksum = stored[:-_CHECKSUM_BYTES], stored[-_CHECKSUM_BYTES:]
    return data if data and zlib.crc32(data) == int.from_bytes(checksum) else None
