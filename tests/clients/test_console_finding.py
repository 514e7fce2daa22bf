"""The console's Find tab."""

import itertools

import pytest
from playwright.sync_api import expect

from examples.draw import SCENE_PLACES, scene
from tests.pictures import saved

SCENE = saved(scene("boat", "tree", "fish"))


def box_of(console, label):
    return console.page.locator(".box", has_text=label)


def test_the_services_boxes_lie_on_the_photo_and_follow_the_slider(console, api, drawings):
    console.open(drawings, "find")
    console.choose({"scene.jpg": SCENE, "torn.jpg": b"%PDF"})
    expect(console.card("torn.jpg")).to_contain_text("a PDF")
    photo = console.card("scene.jpg").locator("canvas").bounding_box()
    for eta in "0", "1", "0.5":
        found = api.post(f"{drawings}/detections?threshold={eta}", content=SCENE).json()
        objects = found["results"][0]["objects"]
        console.slider.fill(eta)
        expect(console.page.locator(".box")).to_have_count(len(objects))
    assert len(objects) >= 2
    counts = [f"{label}× {n}" for label, n in found["results"][0]["counts"].items()]
    shown = console.card("scene.jpg").get_by_label("Counts").get_by_role("listitem")
    assert sorted(shown.all_text_contents()) == sorted(counts)
    for each in objects:
        drawn = box_of(console, each["label"]).bounding_box()
        for start, size in ("x", "width"), ("y", "height"):
            shares = (drawn[start] - photo[start]) / photo[size], drawn[size] / photo[size]
            assert shares == pytest.approx((each["box"][start], each["box"][size]), abs=0.01)
    console.click("Enlarge")
    assert console.card("scene.jpg").locator(".photo").bounding_box()["width"] > 2 * photo["width"]


def test_among_many_labels_the_likeliest_are_offered_and_no_name_covers_another(
    quick_console, quick_api
):
    console, labels = quick_console, [f"product number {n:02}" for n in range(20)]
    episode = quick_api.create_empty(crop="0,0,1,0.5")
    quick_api.write_labels(episode, *({"label": label} for label in labels))
    candidates = [{"label": label} for label in labels[:-4:-1]]
    row = [{"x": n / 8, "y": 0.2, "width": 0.12, "height": 0.25} for n in range(8)]
    thing = {"label": labels[-1], "unknown_score": 0.1, "candidates": candidates}
    shelf = {"objects": [thing | {"box": box} for box in row], "truncated": True}
    console.page.route("**/detections*", lambda route: route.fulfill(json={"results": [shelf]}))
    console.open(episode, "find")
    console.choose({"shelf.jpg": SCENE})
    photo = console.card("shelf.jpg").locator("canvas").bounding_box()
    crop = console.page.locator(".crop-box").bounding_box()
    assert crop == pytest.approx(photo | {"height": photo["height"] / 2}, abs=1)
    expect(console.card("shelf.jpg")).to_contain_text("There may be more")
    names = [name.bounding_box() for name in console.page.locator(".box:not(.tucked) span").all()]
    assert len(names) >= 4
    for a, b in itertools.combinations(names, 2):
        assert abs(a["x"] - b["x"]) > a["width"] - 1 or abs(a["y"] - b["y"]) > a["height"] - 1
    console.page.locator(".box").first.click()
    expect(console.dialog.locator(".chip")).to_have_text([*labels[:-4:-1], "None", "Other…"])


def test_a_click_corrects_a_box_and_a_drawn_box_teaches_a_missed_thing(console, api):
    episode = api.create()
    console.open(episode, "find")
    console.choose({"scene.jpg": SCENE})
    box_of(console, "tree").click()
    console.click("None", console.dialog)
    expect(console.card("scene.jpg")).to_contain_text("Taught as a counter-example")
    expect(box_of(console, "None")).to_be_focused()
    (wrong,) = api.supports(episode, label="unknown")
    assert float(wrong["crop"].split(",")[0]) > 0.5
    console.click("Undo")
    console.expect_facts("3 labels · 9 examples")
    expect(box_of(console, "tree")).to_be_visible()

    console.click("Draw a box")
    console.dialog.get_by_label("Label", exact=True).fill("fish")
    console.click("Teach")
    expect(console.dialog).to_contain_text("Drag a box around it first")
    console.drag(console.dialog.locator("canvas"), (0.005, 0.005), (0.3, 0.4))
    assert float(console.page.get_by_label("Width %").input_value()) == pytest.approx(30, abs=2)
    left, top = SCENE_PLACES[2]
    corners = [((left + side) / 960, (top + side) / 640) for side in (0, 256)]
    console.drag(console.dialog.locator("canvas"), *corners)
    console.click("Teach")
    console.expect_facts("4 labels · 10 examples")
    console.choose({"another.jpg": saved(scene("fish"))})
    expect(console.card("another.jpg").locator(".box")).to_contain_text(["fish"])


def test_on_a_phone_the_slider_lies_over_the_photos(new_console, server, drawings):
    console = new_console(server, viewport={"width": 320, "height": 640})
    console.open(drawings, "find")
    console.choose({"tall.jpg": saved(scene("boat").resize((200, 640)))})
    expect(console.card("tall.jpg").locator("canvas")).to_be_visible()
    assert console.is_uncovered(console.button("Save"))
