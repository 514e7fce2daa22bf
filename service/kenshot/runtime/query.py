"""A query on its way through a scorer's stages."""

from collections.abc import Awaitable, Callable, Iterable, Sequence

import numpy as np

from kenshot.images.views import View
from kenshot.runtime.encoding import Encoding, Job
from kenshot.runtime.spec import EncoderSpec, Look, columns_of

Run = Callable[[EncoderSpec, Job, bytes | None], Awaitable[Encoding]]
"""Does a job on the picture, or on the file that an earlier job has given in its place."""


class Query:
    """It is encoded only as far as it is asked to be, and a large file is decoded once."""

    def __init__(
        self,
        run: Run,
        specs: Sequence[EncoderSpec],
        looks: Iterable[Look],
        patch_size: int | None,
        with_copy: bool,
    ) -> None:
        """looks: all that may be asked for; patch_size: for the first encoder's patches"""
        self._run, self._specs = run, {spec.name: spec for spec in specs}
        self._for_patches = [Look(specs[0].name, patch_size)] if patch_size else []
        self._left, self._columns = {*looks, *self._for_patches}, columns_of(specs)
        width = max(columns.stop for columns in self._columns.values())
        self._known, self._with_copy = Encoding(np.zeros(width, np.float32)), with_copy
        self._is_opened = False
        self._decoded: bytes | None = None

    async def seen_in(self, looks: Iterable[Look]) -> Encoding:
        """All that is known after these too, with zeros for the rest."""
        for look in *looks, *self._for_patches:
            if look in self._left:
                self._left.remove(look)
                encoding = await self._take(look)
                if look in self._columns:
                    self._known.features[self._columns[look]] = encoding.features
                if look in self._for_patches:
                    self._known = self._known._replace(patches=encoding.patches)
        return self._known

    async def _take(self, look: Look) -> Encoding:
        spec, view = self._specs[look.encoder], View(look.size)
        job = Job(view)
        if look in self._for_patches:
            job = Job.for_patches(look.size, spec.patch_count(view))
        if self._is_opened:
            return await self._run(spec, job, self._decoded)
        later_size = max((each.size for each in self._left), default=0)
        job = job._replace(with_copy=self._with_copy, later_size=later_size)
        encoding = await self._run(spec, job, None)
        self._is_opened, self._decoded = True, encoding.decoded
        self._known = self._known._replace(copy=encoding.copy)
        return encoding
