"""Short ways to use a service in this process."""

import uuid
from dataclasses import replace

from kenshot.images.picture import Picture
from kenshot.stores.store import Key
from tests.pictures import jpeg


def pictures(*things, shots=2):
    return [
        replace(Picture.of_bytes(thing, jpeg(thing, seed)), label=thing)
        for thing in things
        for seed in range(shots)
    ]


async def create(service, key=None, **options):
    key = key or Key(uuid.uuid4().hex, "pets")
    await service.enrolment.create(*key, options, pictures("boat", "tree"))
    return key
