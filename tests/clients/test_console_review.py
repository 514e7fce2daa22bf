"""The console's Review tab: samples and the history."""

import io
import re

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
    console.click("Keep to sort")
    console.expect_facts("2 labels · 4 examples · 4 to sort")
    console.go_to("Review")
    caption = console.page.locator(".caption")
    keys = {"boat.jpg": "1", "tree.jpg": "2", "fish.jpg": "n", "house.jpg": "d"}
    for _ in keys:
        first = api.get(f"{episode}/samples?order=useful").json()["items"][0]["file"]
        expect(caption).to_contain_text(first)
        press(console, keys[first])
        expect(caption).not_to_contain_text(first)
    expect(console.page.get_by_text("There are no unsorted")).to_be_visible()
    assert api.get(episode).json()["labels"] == {"boat": 3, "tree": 3, "unknown": 1}
    error = api.get(f"{episode}/report").json()["error"]
    expected, low, high = (f"{int(100 * error[x] + 0.5)}%" for x in ("expected", "low", "high"))
    expect(console.page.locator(".figure")).to_contain_text(f"{expected}Likely {low} to {high}")


def test_digits_and_skips_outlast_a_reload_and_each_step_can_be_undone(quick_console, quick_api):
    console, api, episode = quick_console, quick_api, quick_api.create(zipped(two_labels()))
    console.open(episode, "review")
    console.choose({"fish.jpg": jpeg("fish")})
    console.expect_facts("2 labels · 4 examples · 1 to sort")
    before = api.get(f"{episode}/samples").json()
    for key, outcome in ("1", "is now an example"), ("d", "was discarded"), ("s", "was skipped"):
        press(console, key)
        expect(console.page.locator(".viewer[aria-busy=false]")).to_contain_text(outcome)
        console.page.keyboard.press("u")
        expect(console.page.locator(".viewer[aria-busy=false] img")).to_be_visible()
        assert api.get(f"{episode}/samples").json() == before

    press(console, "s")
    api.post(f"{episode}/supports?label=anchor", content=jpeg("house"))
    console.page.reload()
    console.click("Show the skipped ones again")
    expect(console.page.locator(".caption")).to_contain_text("fish.jpg")
    choices = console.page.locator(".choices button").all_text_contents()
    assert choices[:3] == ["1boat", "2tree", "3anchor"]


def test_it_says_to_stop_when_ten_answers_in_a_row_were_right(quick_console, quick_api):
    console = quick_console
    episode = quick_api.create(zipped({"boat/1.jpg": jpeg("boat", 1)}), threshold="1")
    boats = {f"{n}.jpg": jpeg("boat", n, 64) for n in range(11)}
    quick_api.post(f"{episode}/samples", content=zipped(boats))
    console.open(episode, "review")
    for right, key in enumerate("n" + "1" * 9):
        press(console, key)
        console.expect_facts(re.compile(f"{10 - right} to sort"))
        expect(console.group("When to stop")).to_contain_text(f"So far it has {right}.")
    press(console, "1")
    expect(console.group("When to stop")).to_contain_text("You can stop here")


def test_a_key_labels_only_the_picture_that_is_on_show(quick_console, quick_api):
    console, episode = quick_console, quick_api.create(zipped(two_labels()))
    quick_api.post(
        f"{episode}/samples", content=zipped({"a.jpg": jpeg("fish"), "b.jpg": jpeg("house")})
    )
    console.open(episode, "review")
    press(console, "Shift")
    with console.slow("**/samples?*"):
        console.page.keyboard.press("1")
        console.expect_facts("2 labels · 5 examples · 1 to sort")
        console.page.keyboard.press("1")
    press(console, "Shift")
    console.page.route("**/samples?*", lambda route: route.abort(), times=1)
    press(console, "2")
    expect(console.page.get_by_text("The next picture did not come")).to_be_visible()
    console.click("Try again")
    expect(console.page.get_by_text("There are no unsorted")).to_be_visible()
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
    expect(console.page.locator(".caption")).to_contain_text("fish.jpg")
    console.click("None of these")
    expect(console.page.locator(".caption")).to_contain_text("house.jpg")
    assert [query["file"] for query in api.get(f"{episode}/history").json()["items"]] == [
        "house.jpg"
    ]
    console.click("Keep it to sort")
    console.expect_facts("2 labels · 5 examples · 1 to sort")


def test_a_busy_camera_appears_by_itself_and_its_pictures_can_be_taught_and_untaught(
    quick_console, quick_api
):
    console, api = quick_console, quick_api
    episode = api.create(zipped(two_labels()), keep_queries="1", crop="0,0,0.5,1")
    facts = "2 labels · {} examples · cropped to 50% × 100%"
    console.open(episode, "review")
    expect(console.page.get_by_text("The history is empty")).to_be_visible()
    api.ask(episode, jpeg("fish"))
    before = api.get(f"{episode}/history").json()
    press(console, "1")
    expect(console.page.get_by_text("The history is empty")).to_be_visible()
    console.click("Undo", console.page.locator(".choices"))
    console.expect_facts(facts.format(4))
    assert api.get(f"{episode}/history").json() == before

    api.ask(episode, jpeg("house"))  # It pushes out the picture on screen.
    press(console, "n")
    console.expect_facts(facts.format(5))
    (taught,) = api.supports(episode, label="unknown")
    copy = api.get(f"{episode}/supports/{taught['id']}/image").content
    assert Image.open(io.BytesIO(copy)).size == (128, 256), "it was cropped again"
