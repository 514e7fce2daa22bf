"""A query on its way down a model's encoders."""

from collections.abc import Awaitable, Callable, Sequence

import numpy as np

from kenshot.runtime.encoding import Encoding, Job
from kenshot.runtime.spec import EncoderSpec

Run = Callable[[EncoderSpec, Job, bytes | None], Awaitable[Encoding]]
"""Does a job on the picture, or on the file that an earlier job has given in its place."""


class Query:
    """It is encoded only as far as it is asked to be, and a large file is decoded once."""

    def __init__(
        self, run: Run, specs: Sequence[EncoderSpec], patches: bool, with_copy: bool
    ) -> None:
        """The patches are the first encoder's, and the copy is made by the first job."""
        self._run, self._specs, self._patches, self._with_copy = run, specs, patches, with_copy
        self._known = Encoding(np.zeros(sum(spec.feature_dim for spec in specs), np.float32))
        self._seen_by = self._columns = 0
        self._is_opened = False
        self._decoded: bytes | None = None

    async def seen_by(self, encoders: int) -> Encoding:
        """All that is known after so many, with zeros for the rest. 0 asks for a glance."""
        first = self._specs[0]
        if not encoders and first.glance_view:
            glance = await self._look(first, Job(first.glance_view))
            self._known = self._known._replace(glance=glance.features)
        for spec in self._specs[self._seen_by : encoders]:
            patch_count = spec.patch_count(spec.query_view) * (self._patches and spec is first)
            encoding = await self._look(spec, Job(spec.query_view, patch_count))
            if patch_count:
                self._known = self._known._replace(patches=encoding.patches)
            self._known.features[self._columns :][: spec.feature_dim] = encoding.features
            self._seen_by, self._columns = self._seen_by + 1, self._columns + spec.feature_dim
        return self._known

    async def _look(self, spec: EncoderSpec, job: Job) -> Encoding:
        if self._is_opened:
            return await self._run(spec, job, self._decoded)
        later = self._specs if job.view == spec.glance_view else self._specs[1:]
        later_size = max((each.size for each in later), default=0)
        job = job._replace(with_copy=self._with_copy, later_size=later_size)
        encoding = await self._run(spec, job, None)
        self._is_opened, self._decoded = True, encoding.decoded
        self._known = self._known._replace(copy=encoding.copy)
        return encoding
