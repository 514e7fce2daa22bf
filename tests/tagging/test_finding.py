import asyncio
import json

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from torch.nn import functional

from examples.draw import SCENE_PLACES, scene
from kenshot.cli.main import main
from kenshot.errors import InvalidError
from kenshot.evaluation.finding import Photo, Thing, measure, read_photos, take_supports
from kenshot.images.picture import WHOLE, Crop, Picture
from kenshot.runtime.encoding import Scan
from kenshot.tagging.answers import Answer, Candidate
from kenshot.tagging.detections import FoundObject
from kenshot.tagging.detectors import MOST_DETECTORS, Assignment, Detectors
from kenshot.tagging.finder import Finder
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.regions import propose
from tests.pictures import jpeg, saved, zipped

LEFT, RIGHT = Crop(0, 0, 0.5, 1), Crop(0.5, 0, 0.5, 1)
PICTURE = Picture.of_bytes("", b"")


def noise(*shape):
    return functional.normalize(torch.randn(shape, generator=torch.manual_seed(0)), dim=-1)


def test_things_that_touch_get_their_own_boxes_and_one_on_another_is_not_lost():
    directions, patches = torch.eye(3, 384), noise(20, 30, 384)
    patches[2:16, 2:14], patches[4:10, 14:20] = directions[0], directions[1]
    patches[6:10, 6:10] = functional.normalize(directions[2] + patches[19, 29] / 2, dim=0)
    boxes = {x.detector: x.box.box(30, 20) for x in propose(patches, directions)[::-1]}
    assert (boxes[0], boxes[1]) == ((2, 2, 14, 16), (14, 4, 20, 10))
    assert all(6 <= side <= 10 for side in boxes[2])


def test_thousands_of_labels_share_detectors_with_their_look_alikes():
    kinds = noise(300, 64).repeat_interleave(10, 0)
    features = (kinds + noise(3000, 64).flip(0) / 10).repeat_interleave(2, 0).numpy()
    assignment = Assignment.of([f"{row // 2:04}" for row in range(6000)], features)
    assert sum(map(len, assignment.supports.values())) == MOST_DETECTORS
    makers = list(assignment.supports)
    assert len(assignment.detector_of) == 3000
    assert all(
        makers[detector][:3] == label[:3] for label, detector in assignment.detector_of.items()
    )


def test_a_large_label_gives_a_few_supports_from_all_over_it():
    assignment = Assignment.of(["large"] * 800 + ["small"], np.zeros((801, 4), np.float32))
    assert assignment.supports == {"large": list(range(0, 800, 100)), "small": [800]}


@pytest.mark.parametrize(("reason", "is_found"), [("unfamiliar", True), ("counter_example", False)])
def test_heat_outweighs_a_slight_doubt_but_never_a_counter_example(reason, is_found):
    finder, patches = Finder.load(Manifest.find("dinov2-small")), noise(24, 24, 384).numpy()
    patches[4:9, 4:9] = patches[0, 0]
    labels = tuple(map(str, range(50)))
    directions = torch.cat([finder.space.embed(patches[:1, 0]), torch.zeros(49, 384)])
    detectors = Detectors(directions, labels, {label: int(label) for label in labels})

    async def judge(_):
        candidates = (Candidate(label="0", probability=1, support_id="a"),)
        return Answer(candidates, 0, 0.55, reason, ())

    scan = Scan(patches, np.zeros((48, 48, 3), np.uint8))
    surest, *_ = asyncio.run(finder.search(scan, detectors, judge))
    assert (surest.chance > 0.5) == is_found


def test_a_model_without_such_patches_says_so():
    with pytest.raises(InvalidError, match="abm-glyphs cannot find objects"):
        Finder.load(Manifest.find("abm-glyphs"))


def test_the_figures_follow_their_definitions():
    def cat(score, box=LEFT):
        return [FoundObject(label="cat", unknown_score=score, box=box, candidates=[])]

    shows, empty = Photo(PICTURE, [Thing("cat", LEFT)]), Photo(PICTURE, [Thing("cow", LEFT)])
    photos = [shows, empty, shows, shows, empty, shows._replace(enrolled=frozenset(["cat"]))]
    found = [cat(0.1) + cat(0.4, RIGHT), cat(0.2), cat(0.3, RIGHT), [], [], cat(0)]
    expected = 2 / 3, 2 / 3, 2 / 3, (1 + 2 / 3 + 3 / 5) / 3, 1 / 2, 1 / 2
    by_box = 1 / 4, 1 / 3, 2 / 7, 3 / 3
    assert measure(photos, found, ["cat"], 0.5) == pytest.approx(expected + by_box)
    twice = measure([shows], [cat(0.1) + cat(0.2) + cat(0.6)], ["cat"], 0.5)
    assert (twice.f1, twice.box_precision, twice.box_recall, twice.count_error) == (1, 0.5, 1, 1)


def test_the_largest_boxes_become_supports_and_their_photos_are_not_judged():
    photos = [Photo(PICTURE, [Thing("cat", Crop(0, 0, n / 5, 1))]) for n in (2, 1, 5, 3)]
    supports, marked = take_supports(photos, ["cat"])
    assert [each.crop.width for each in supports] == [1, 0.6, 0.4]
    assert [bool(each.enrolled) for each in marked] == [True, False, True, True]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_boxes_are_read_beside_their_photos_however_they_were_saved(tmp_path, encoding):
    boxes = json.dumps({"å.jpg": [{"label": "båt", "box": [0, 0, 1, 1]}]}, ensure_ascii=False)
    files = {"set/å.jpg": jpeg("boat"), "set/boxes.json": boxes.encode(encoding)}
    (tmp_path / "set.zip").write_bytes(zipped(files))
    assert [each.things for each in read_photos(tmp_path / "set.zip")] == [[Thing("båt", WHOLE)]]


@pytest.mark.parametrize(
    ("boxes", "complaint"),
    [
        ('{"a.jpg": [{"label": "boat", "box": [10, 10, 200, 200]}]}', "in fractions"),
        ('{"b.jpg": []}', "b.jpg, which is not in"),
        ("[", "is not like"),
    ],
)
def test_faulty_boxes_are_refused(tmp_path, boxes, complaint):
    (tmp_path / "a.jpg").write_bytes(jpeg("boat"))
    (tmp_path / "boxes.json").write_text(boxes)
    with pytest.raises(InvalidError, match=complaint):
        read_photos(tmp_path)


def test_evaluate_measures_finding_with_the_small_model(tmp_path):
    (x, y), _, _ = SCENE_PLACES
    boxes = {"scene.jpg": [{"label": "boat", "box": [x / 960, y / 640, 256 / 960, 256 / 640]}]}
    boxes |= {f"{n}.jpg": [{"label": "boat", "box": [0, 0, 1, 1]}] for n in (1, 2, 3)}
    files = {f"{n}.jpg": jpeg("boat", n) for n in (1, 2, 3)}
    files |= {"scene.jpg": saved(scene("boat")), "empty.jpg": saved(scene())}
    (path := tmp_path / "set.zip").write_bytes(zipped(files | {"boxes.json": json.dumps(boxes)}))
    command = ["evaluate", str(path), "--model", "dinov2-small", "--workers", "1", "--json"]
    figures = json.loads(CliRunner(catch_exceptions=False).invoke(main, command).stdout)
    assert (figures["f1"], figures["boxes_right"], figures["unrelated_accepted"]) == (1, 1, 0)
    assert "--rows is not for" in CliRunner().invoke(main, [*command, "--rows", "5x1"]).stderr
