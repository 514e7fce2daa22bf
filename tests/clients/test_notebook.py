import asyncio
import subprocess
import sys

import numpy as np
import psutil
import pytest

from examples.draw import draw
from kenshot import Tagger
from kenshot.errors import BadPicturesError, SetupError
from tests.clients.files import written
from tests.conftest import ROOT
from tests.pictures import jpeg
from tests.processes import environment, free_port
from tests.project.test_deployment import code_blocks


@pytest.fixture(scope="module")
def tagger(api, drawings, tmp_path_factory):
    """From the server's export of the drawings."""
    folder = written(
        tmp_path_factory.mktemp("export"), {"a.zip": api.get(f"{drawings}/export").content}
    )
    with Tagger(folder / "a.zip", workers=1) as tagger:
        yield tagger


def test_it_gives_the_answers_of_the_api(tagger, api, drawings):
    for thing in "boat", "fish":
        (ours,), theirs = tagger.tag(jpeg(thing)), api.ask(drawings, jpeg(thing))
        assert (ours.label, ours.reason) == (theirs["label"], theirs.get("reason"))
        assert ours.unknown_score == pytest.approx(theirs["unknown_score"], abs=1e-4)
    assert tagger.report().advice == api.get(f"{drawings}/report").json()["advice"]


def test_it_finds_the_objects_of_the_api(tagger, api, drawings):
    picture = ROOT / "examples/scene.jpg"
    (ours,) = tagger.find(picture)
    (theirs,) = api.post(f"{drawings}/detections", content=picture.read_bytes()).json()["results"]
    boxes = {each.label: dict(each.box) for each in ours.objects}
    assert boxes == {each["label"]: each["box"] for each in theirs["objects"]}
    assert boxes.keys() == {"boat", "tree"}


def test_it_takes_paths_bytes_and_images_inside_a_running_event_loop(tagger, tmp_path):
    folder = written(tmp_path, {"1.jpg": jpeg("boat"), "2.jpg": b"torn"})

    async def cell():
        return tagger.tag(str(folder), [jpeg("house"), draw("tree", 0).convert("RGBA")])

    assert [result.label for result in asyncio.run(cell())] == ["boat", None, "house", "tree"]
    with pytest.raises(TypeError, match="fromarray"):
        tagger.tag(np.zeros((8, 8, 3)))


def test_it_learns_tunes_and_exports_and_closing_leaves_nothing(api, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    monkeypatch.setenv("KENSHOT_REDIS_URL", f"redis://127.0.0.1:{free_port()}")
    others = set(psutil.Process().children())
    with Tagger(workers=1) as tagger:
        for thing in "boat", "tree":
            tagger.enrol(jpeg(thing, 1), jpeg(thing, 2), label=thing)
        with pytest.raises(BadPicturesError):
            tagger.enrol(jpeg("fish"), b"torn", label="fish")
        tagger.write_label("boat", metadata={"sku": [7]})
        tagger.tag(jpeg("boat"))[0].metadata["sku"].clear()
        assert tagger.tag(jpeg("boat"))[0].metadata == tagger.labels[0].metadata == {"sku": [7]}
        threshold = tagger.tune(min_known_kept=0.9).threshold
        tagger.export(tmp_path / "export.zip")
        assert set(psutil.Process().children()) > others
    assert (set(psutil.Process().children()), list(temporary.iterdir())) == (others, [])
    with pytest.raises(SetupError, match="closed"):
        tagger.tag(jpeg("boat"))
    served = api.get(episode := api.create((tmp_path / "export.zip").read_bytes())).json()
    assert api.labels(episode)["boat"]["metadata"] == {"sku": [7]}
    assert (served["labels"], served["threshold"]) == ({"boat": 2, "tree": 2}, threshold)


def test_the_documented_lines_work_and_leave_nothing_though_they_never_close(tmp_path):
    command = [sys.executable, "-c", code_blocks("docs/sdks.md", "python")[0]]
    settings = environment(workers=1) | {"TMPDIR": str(tmp_path)}
    del settings["ORT_DISABLE_TELEMETRY"]  # Kenshot must set it, or ONNX Runtime leaves a file.
    # A worker that lived on would hold the pipes open, and this would time out.
    ended = subprocess.run(command, cwd=ROOT, env=settings, capture_output=True, timeout=300)
    assert (ended.returncode, ended.stderr) == (0, b"")
    labels = [line.split()[1] for line in ended.stdout.decode().splitlines()]
    assert labels == ["boat", "unknown", "unknown", "house", "tree"]
    assert list(tmp_path.iterdir()) == []


def test_it_takes_samples_and_labels_for_them(tmp_path):
    pile = written(tmp_path, {"a/x/1.jpg": jpeg("fish"), "b/x/2.jpg": jpeg("boat")})
    with Tagger(model="dinov2-small", workers=1) as tagger:
        tagger.add_samples(pile)
        first, second = tagger.samples()
        tagger.undo(tagger.label_sample(first.id, "mistaken"))
        tagger.label_sample(first.id, "first")
        assert (tagger.episode.labels, tagger.episode.samples) == ({"first": 1}, 1)
        assert [sample.id for sample in tagger.samples()] == [second.id]
        tagger.add_validation(jpeg("tree"), label="first")
        assert ([x.label for x in tagger.validation], tagger.labels[0].supports) == (["first"], 1)
        replaced = tagger.replace(written(tmp_path / "new", {"tree/1.jpg": jpeg("tree", 1)}))
        assert (tagger.episode.labels, tagger.changes[0].id) == ({"tree": 1}, replaced)
