import os
import time
from dataclasses import replace

import numpy as np
import pytest

from kenshot.images.picture import Crop, Picture
from kenshot.runtime.caching_encoder import CachingEncoder
from kenshot.runtime.encoder import Encoder, EncoderOptions
from kenshot.runtime.feature_cache import FeatureCache
from kenshot.tagging.manifest import Manifest
from tests.pictures import jpeg

ENTRY = bytes(range(256)) * 6


def test_the_cache_stays_within_its_bound_and_keeps_what_is_in_use(tmp_path):
    cache, file = FeatureCache(tmp_path, 1 << 20), tmp_path / "features/features.db"
    cache.put("view", "in use", ENTRY)
    for number in range(2000):
        cache.put("view", str(number), ENTRY)
        assert cache.get("view", "in use") == ENTRY
    assert (cache.get("view", "0"), cache.get("view", "1999")) == (None, ENTRY)
    assert file.stat().st_size <= 1 << 20
    cache.close()
    FeatureCache(tmp_path, 1 << 17).close()
    assert sum(each.stat().st_size for each in file.parent.iterdir()) <= 1 << 17


@pytest.mark.parametrize("intact", [0, 4096], ids=["at its start", "further on"])
def test_a_damaged_cache_starts_anew(tmp_path, intact):
    cache, file = FeatureCache(tmp_path), tmp_path / "features/features.db"
    cache.put("view", "picture", ENTRY)
    cache.close()
    file.write_bytes(file.read_bytes()[:intact].ljust(file.stat().st_size, b"?"))
    cache = FeatureCache(tmp_path)
    assert cache.get("view", "picture") is None
    cache.put("view", "picture", ENTRY)
    assert cache.get("view", "picture") == ENTRY


def test_other_accounts_cannot_read_the_cache_even_if_they_could_before(tmp_path):
    folder = tmp_path / "features"
    for _ in "new", "left open":
        FeatureCache(tmp_path).close()
        for path in folder, folder / "features.db":
            assert path.stat().st_mode & 0o077 == 0
            path.chmod(0o755)


def test_a_cache_that_cannot_be_made_only_misses(tmp_path, caplog):
    (tmp_path / "features").touch()
    cache = FeatureCache(tmp_path)
    cache.put("view", "picture", ENTRY)
    assert cache.get("view", "picture") is None
    cache.close()
    assert len(caplog.records) == 1


@pytest.mark.anyio
async def test_a_file_is_read_again_only_if_it_or_the_question_has_changed(tmp_path):
    path, reads = tmp_path / "photo.jpg", []

    def picture(**changes):
        def read():
            reads.append(path)
            return path.read_bytes()

        while not Picture.of_file(path).stamp:
            time.sleep(0.05)
        return replace(Picture.of_file(path), read=read, **changes)

    path.write_bytes(jpeg("boat").ljust(50_000))
    specs, options = Manifest.find("dinov2-small").encoders, EncoderOptions(workers=1)
    async with CachingEncoder(specs, options).running() as encoder:
        first, copy = await encoder.encode(picture()), await encoder.copy(picture())
    async with CachingEncoder(specs, options).running() as encoder:
        reads.clear()
        assert np.array_equal((await encoder.encode(picture())).features, first.features)
        assert (await encoder.copy(picture()), reads) == (copy, [])

        for changes, patches in ({"crop": Crop(0, 0, 1, 0.5)}, False), ({}, True):
            cached = await encoder.encode(picture(**changes), patches=patches)
            fresh = await Encoder.encode(encoder, picture(**changes), patches=patches)
            np.testing.assert_equal(cached, fresh)

        before = path.stat()
        path.write_bytes(jpeg("tree").ljust(50_000))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert not np.allclose((await encoder.encode(picture())).features, first.features)
