"""The console's Find tab."""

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
    for each in objects:
        drawn = box_of(console, each["label"]).bounding_box()
        for start, size in ("x", "width"), ("y", "height"):
            shares = (drawn[start] - photo[start]) / photo[size], drawn[size] / photo[size]
            assert shares == pytest.approx((each["box"][start], each["box"][size]), abs=0.01)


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
    left, top = SCENE_PLACES[2]
    corners = [((left + side) / 960, (top + side) / 640) for side in (0, 256)]
    console.drag(console.dialog.locator("canvas"), *corners)
    console.dialog.get_by_label("Label", exact=True).fill("fish")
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
