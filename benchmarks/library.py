"""`kenshot tag --examples` on a library of camera photos, before and after an example is added:
`python -m benchmarks.library DATA`. It needs 4 MB of temporary space for each photo."""

import argparse
import io
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

from benchmarks import photos
from kenshot.settings import Settings
from tests.pictures import saved


def tag(folder: Path, cache: str, pictures: str) -> tuple[list[tuple[str, float]], float, float]:
    """The answers, the seconds that passed, and those of the processors."""
    command = "-m", "kenshot", "tag", "--examples", "examples", pictures, "--format", "jsonl"
    environment = os.environ | {"KENSHOT_CACHE_DIR": str(folder / cache)}
    start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    lines = subprocess.check_output([sys.executable, *command], cwd=folder, env=environment)
    seconds = time.perf_counter() - start
    answers = [(row["label"], row["unknown_score"]) for row in map(json.loads, lines.splitlines())]
    return answers, seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def enlarged(photo: bytes) -> bytes:
    return saved(Image.open(io.BytesIO(photo)).resize((4000, 3000)), quality=95)


def write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def main(data: Path, count: int, folder: Path) -> None:
    labels = list(photos.by_label(data / "grocery.zip").items())[:10]
    for label, pictures in labels[:5]:
        for number, picture in enumerate(pictures[:5]):
            write(folder / "examples" / label / f"{number}.jpg", picture)
    # A tenth are of the examples' kind, since those are the ones that reach a later encoder.
    related = [picture for _, pictures in labels for picture in pictures[6:]][: count // 10]
    large = list(map(enlarged, related))
    large += photos.large_photos(data) * (count - len(large))
    for number, picture in enumerate(large):
        write(folder / "library" / f"{number}.jpg", picture)
    for cache in "cache", "fresh":
        (folder / cache).mkdir()
        (folder / cache / "graphs").symlink_to(Settings.load().cache_dir / "graphs")

    _, *first = tag(folder, "cache", "library")
    label, pictures = labels[0]
    write(folder / "examples" / label / "added.jpg", pictures[5])
    cached, *second = tag(folder, "cache", "library")
    for name, before, after in zip(("Time", "Processor time"), first, second, strict=True):
        print(f"{name}: {before:.1f} s, then {after:.1f} s: {before / after:.1f} times as fast")
    pairs = list(zip(cached, tag(folder, "fresh", "library")[0], strict=True))
    changed, gap = sum(a[0] != b[0] for a, b in pairs), max(abs(a[1] - b[1]) for a, b in pairs)
    print(f"Against a fresh run: {changed} labels differ, and scores by at most {gap:.1g}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of image sets")
    parser.add_argument("--photos", type=int, default=2000)
    options = parser.parse_args()
    subprocess.run([sys.executable, "-m", "kenshot", "prepare"], check=True)
    with tempfile.TemporaryDirectory() as temporary:
        main(options.data, options.photos, Path(temporary))
