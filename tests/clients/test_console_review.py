"""The console's Review tab: samples and the history."""

import io

from PIL import Image
from playwright.sync_api import expect

from tests.clients.files import two_labels
from tests.pictures import jpeg, zipped


def press(console, key):
    """Once a picture is on show."""
    expect(console.page.locator(".viewer[aria-busy=false] img")).to_be_visible()
    console.page.keyboard.press(key)


def test_tagged_pictures_are_kept_as_samples_and_labelled_by_keys(console, api):
    episode = api.create(zipped(two_labels()))
    console.open(episode)
    console.choose({f"{thing}.jpg": jpeg(thing) for thing in ("boat", "tree", "fish", "house")})
    console.click("Keep as samples")
    console.expect_facts("2 labels · 4 examples · 4 samples")
    console.go_to("Review")
    caption = console.page.locator(".caption")
    keys = {"boat.jpg": "1", "tree.jpg": "2", "fish.jpg": "n", "house.jpg": "d"}
    for _ in keys:
        first = api.get(f"{episode}/samples?order=useful").json()["items"][0]["file"]
        expect(caption).to_contain_text(first)
        press(console, keys[first])
        expect(caption).not_to_contain_text(first)
    expect(console.page.get_by_text("There are no samples")).to_be_visible()
    assert api.get(episode).json()["labels"] == {"boat": 3, "tree": 3, "unknown": 1}
    error = api.get(f"{episode}/report").json()["expectation"]["open_set_error"]
    expect(console.page.locator(".figure strong")).to_have_text(f"{int(100 * error + 0.5)}%")
    expect(console.page.locator(".trend")).to_contain_text("at first")


def test_a_label_is_undone_and_a_skipped_sample_comes_back(quick_console, quick_api):
    console, episode = quick_console, quick_api.create(zipped(two_labels()), crop="0,0,0.5,1")
    console.open(episode, "review")
    console.choose({"fish.jpg": jpeg("fish")})
    press(console, "o")
    console.answer("fish")
    console.expect_facts("3 labels · 5 examples · cropped to 50% × 100%")
    expect(console.page.get_by_text("There are no samples")).to_be_visible()
    console.page.keyboard.press("u")
    console.expect_facts("2 labels · 4 examples · 1 sample · cropped to 50% × 100%")
    press(console, "s")
    console.click("Show the skipped ones again")
    picture = console.page.locator(".stage img")
    assert picture.evaluate("image => image.naturalWidth") == 128, "it was cropped again"


def test_a_key_labels_only_the_picture_that_is_on_show(quick_console, quick_api):
    console, episode = quick_console, quick_api.create(zipped(two_labels()))
    quick_api.post(
        f"{episode}/samples", content=zipped({"a.jpg": jpeg("fish"), "b.jpg": jpeg("house")})
    )
    console.open(episode, "review")
    press(console, "Shift")
    with console.slow("**/samples?*"):
        console.page.keyboard.press("1")
        console.expect_facts("2 labels · 5 examples · 1 sample")
        console.page.keyboard.press("1")
    press(console, "Shift")
    console.page.route("**/samples?*", lambda route: route.abort(), times=1)
    press(console, "2")
    expect(console.page.get_by_text("The next picture did not come")).to_be_visible()
    console.click("Try again")
    expect(console.page.get_by_text("There are no samples")).to_be_visible()
    console.expect_facts("2 labels · 6 examples")
    assert quick_api.get(episode).json()["labels"] == {"boat": 3, "tree": 3}


def test_the_history_is_turned_on_and_reviewed_and_tagging_stays_out_of_it(
    quick_console, quick_api
):
    console, api, episode = quick_console, quick_api, quick_api.create(zipped(two_labels()))
    console.open(episode, "review")
    console.click("Turn on…")
    console.answer("5")
    expect(console.page.get_by_text("It keeps the last 5 pictures")).to_be_visible()
    for thing in "house", "fish":
        api.post(f"{episode}/queries", files={"images": (f"{thing}.jpg", jpeg(thing))})
    console.go_to("Tag")
    console.choose({"own.jpg": jpeg("flower")})
    console.settle()
    console.go_to("Review")
    console.page.get_by_label("List").select_option("newest")
    expect(console.page.locator(".caption")).to_contain_text("fish.jpg")
    console.click("None of these")
    expect(console.page.locator(".caption")).to_contain_text("house.jpg")
    assert [query["file"] for query in api.get(f"{episode}/history").json()["items"]] == [
        "house.jpg"
    ]
    console.click("Keep it as samples")
    console.expect_facts("2 labels · 5 examples · 1 sample")


def test_a_query_from_before_the_crop_is_cropped_once_when_undone(quick_console, quick_api):
    console, api, episode = quick_console, quick_api, quick_api.create_empty(keep_queries=1)
    api.ask(episode, jpeg("fish"))
    api.patch(episode, json={"crop": "0,0,0.5,1"})
    api.post(f"{episode}/supports", content=zipped(two_labels()))
    console.open(episode, "review")
    for _ in range(2):
        press(console, "1")
        console.expect_facts("2 labels · 5 examples · cropped to 50% × 100%")
        console.click("Undo")
        console.expect_facts("2 labels · 4 examples · 1 sample · cropped to 50% × 100%")
        (sample,) = api.get(f"{episode}/samples").json()["items"]
        copy = api.get(f"{episode}/samples/{sample['id']}/image").content
        assert Image.open(io.BytesIO(copy)).size == (128, 256)
