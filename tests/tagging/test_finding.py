import asyncio
import io
import json

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image
from torch.nn import functional

from examples.draw import SCENE_PLACES, scene
from kenshot.cli.main import main
from kenshot.errors import InvalidError
from kenshot.evaluation.finding import Photo, Thing, measure, read_photos, take_supports
from kenshot.images.picture import WHOLE, Crop, Picture
from kenshot.runtime.encoding import Scan
from kenshot.tagging.answers import Answer, Candidate
from kenshot.tagging.detections import FoundObject
from kenshot.tagging.detectors import MOST_DETECTORS, Assignment, Template
from kenshot.tagging.finder import Finder
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.regions import Region, Window, one_for_each_thing
from kenshot.tagging.sliding import slide
from tests.pictures import jpeg, saved, zipped

LEFT, RIGHT = Crop(0, 0, 0.5, 1), Crop(0.5, 0, 0.5, 1)
PICTURE = Picture.of_bytes("", b"")


def noise(*shape):
    return functional.normalize(torch.randn(shape, generator=torch.manual_seed(0)), dim=-1)


def region(box, promise=0.9, cosines=(0.5, 0.5), detector=0):
    return Region(box, promise, detector, np.array(cosines, np.float32))


def test_each_thing_in_a_row_of_like_ones_fits_better_than_any_box_across_them():
    thing, points = noise(6, 6, 384) + 2 * torch.eye(1, 384), noise(21, 28, 384).flip(2)
    points[6:15, 2:20] = functional.normalize(thing, dim=2)[torch.arange(9) * 2 // 3].repeat(
        1, 3, 1
    )
    template = Template.of(functional.normalize(thing, dim=2).flatten(0, 1), (60, 90), True)
    detectors = Assignment.of(["a"], np.zeros((1, 4))).detectors({0: template})
    fits = slide(points, np.zeros((210, 280, 3), np.uint8), detectors)
    boxes = [
        region(Crop(*x.tolist()), float(y))
        for x, y in zip(fits.boxes, fits.evidence[:, 0], strict=True)
    ]
    found = sorted((each.box for each in one_for_each_thing(boxes)[:3]), key=lambda box: box.x)
    for left, box in zip((2, 8, 14), found, strict=True):
        assert box.overlap(Crop(left / 28, 6 / 21, 6 / 28, 9 / 21)) > 0.75


@pytest.mark.parametrize(("cosines", "count"), [((0.1, 0.6), 2), ((0.5, 0.6), 1)])
def test_a_thing_on_another_is_kept_and_a_part_of_it_is_not(cosines, count):
    small = region(Crop(0.1, 0.1, 0.2, 0.2), 0.5, cosines, detector=1)
    assert len(one_for_each_thing([small, region(LEFT)])) == count


def test_only_long_windows_and_the_parts_with_thin_things_are_scanned_again():
    window, thin = Window(WHOLE, (800, 600), (28, 21)), Crop(0.8, 0.1, 0.06, 0.2)
    assert window.parts([region(LEFT), region(thin, promise=0.15)]) == []
    assert window.parts([region(thin)]) == [Crop(0.4, 0, 0.6, 0.6)]
    assert window._replace(size=(200, 150)).parts([region(thin)]) == []
    assert window._replace(size=(2400, 300)).parts([]) == [Crop(0, 0, 0.6, 1), Crop(0.4, 0, 0.6, 1)]


def test_a_part_gives_no_thing_that_it_cuts_through():
    kept = Window(RIGHT, (400, 400), (24, 24)).whole_things([region(LEFT), region(RIGHT)])
    assert [each.box for each in kept] == [Crop(0.75, 0, 0.25, 1)]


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


@pytest.fixture(scope="module")
def fifty_labels():
    templates = {n: Template.of(x, (1, 1), True) for n, x in enumerate(noise(50, 36, 384))}
    return Assignment.of([f"{n:02}" for n in templates], np.zeros((50, 4))).detectors(templates)


@pytest.mark.parametrize(("reason", "is_found"), [("unfamiliar", True), ("counter_example", False)])
def test_likeness_outweighs_a_slight_doubt_but_never_a_counter_example(
    fifty_labels, reason, is_found
):
    answer = Answer((Candidate(label="00", probability=1, support_id="a"),), 0, 0.55, reason, ())
    alike = region(Crop(0, 0, 0.3, 0.3), cosines=[0.7] + [0.05] * 49)
    sighting = Finder.load(Manifest.find("dinov2-small")).name(alike, answer, fifty_labels)
    assert (sighting.chance > 0.5) == is_found


@pytest.mark.parametrize(("most", "is_truncated"), [(2, True), (3, False)])
def test_a_survey_says_when_its_scans_ran_out(fifty_labels, monkeypatch, most, is_truncated):
    async def scan(picture):
        return Scan(patches, np.asarray(Image.open(io.BytesIO(picture.read()))))

    monkeypatch.setattr("kenshot.tagging.finder.MOST_SCANS", most)
    patches, finder = np.ones((14, 42, 384), np.float32), Finder.load(Manifest.find("dinov2-small"))
    long = Scan(patches, np.zeros((200, 800, 3), np.uint8))
    assert asyncio.run(finder.survey(long, fifty_labels, scan)).is_truncated == is_truncated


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
    assert (figures["f1"], figures["box_f1"], figures["unrelated_accepted"]) == (1, 1, 0)
    assert "--rows is not for" in CliRunner().invoke(main, [*command, "--rows", "5x1"]).stderr
