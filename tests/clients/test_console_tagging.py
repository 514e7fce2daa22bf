"""Tagging pictures in the console, choosing the threshold, and asking why."""

import re

import pillow_heif
import pytest
from playwright.sync_api import expect

from examples.draw import draw
from tests.api.test_inspection import cloth, good_cloths
from tests.clients.files import two_labels, written
from tests.pictures import jpeg, saved, zipped

pillow_heif.register_heif_opener()

QUERIES = {"boat.jpg": jpeg("boat"), "fish.jpg": jpeg("fish")}


def expect_rates(console, expectation, names=("known_right", "unknown_accepted")):
    percents = [f"{int(100 * expectation[name]['expected'] + 0.5)}%" for name in names]
    expect(console.page.locator(".rates strong")).to_have_text(percents)


def find(console, target):
    console.page.get_by_label("Target").select_option(label=target)
    console.click("Find")


def test_queries_are_dropped_pasted_or_photographed_and_sorted(console, drawings, tmp_path):
    others = {"tree.heic": saved(draw("tree", 0), "HEIF"), "torn.jpg": b"%PDF", "a.txt": b"a"}
    console.open(drawings)
    console.drop(*written(tmp_path, QUERIES | others).iterdir())
    expect(console.card("boat.jpg", "boat")).to_be_visible()
    expect(console.card("tree.heic", "tree").locator("canvas")).to_be_visible()
    expect(console.card("fish.jpg", "Unknown")).to_be_visible()
    expect(console.card("torn.jpg", "Could not be tagged")).to_contain_text("a PDF")
    expect(console.page.locator(".left-out li")).to_have_text(["a.txt"])

    console.page.evaluate(
        """bytes => navigator.clipboard.write([new ClipboardItem(
            {"image/png": new Blob([new Uint8Array(bytes)], {type: "image/png"})})])""",
        list(saved(draw("house", 0), "PNG")),
    )
    console.page.keyboard.press("Control+V")
    expect(console.card("image.png", "house")).to_be_visible()
    console.click("Take a photo")
    console.click("Use this")
    expect(console.group("Unknown").get_by_role("article", name="photo-")).to_be_visible()


def test_the_slider_shows_the_services_own_rates_without_a_request(console, api):
    episode = api.create()
    console.open(episode)
    console.choose(QUERIES)
    expect(console.card("fish.jpg", "Unknown")).to_be_visible()
    console.settle()
    requests = sum("/episodes" in url for url in console.requested)
    for eta in "0.01", "0.02", "0.98", "1":
        console.slider.fill(eta)
        expect_rates(console, api.get(f"{episode}/report?threshold={eta}").json()["expectation"])
    expect(console.group("Unknown")).to_be_hidden()
    console.slider.fill("0.2")
    expect(console.page.get_by_text("at least 80% sure")).to_be_visible()
    assert sum("/episodes" in url for url in console.requested) == requests
    console.click("Save")
    expect(console.button("Save")).to_be_disabled()
    assert api.get(episode).json()["threshold"] == 0.2


def test_a_chosen_threshold_comes_with_the_services_figures_for_the_target(console, api):
    episode = api.create(threshold="0")
    console.open(episode)
    console.choose(QUERIES)
    console.page.get_by_text("Choose it for me").click()
    find(console, "Label 99% of my things")
    tuned = api.post(f"{episode}/tuning", json={"min_known_kept": 0.99}).json()
    expect_rates(console, tuned["expectation"], ("known_kept", "known_right", "unknown_accepted"))
    findings = console.page.locator(".findings")
    expect(findings).to_contain_text("looser than the saved η = 0.00")
    expect(findings).to_contain_text("too little data")
    for target, rates in ("Label at most 5% of strangers", 2), ("Label 99% of my things", 3):
        console.page.get_by_label("Target").select_option(label=target)
        expect(findings).to_contain_text("of strangers, of many" if rates == 2 else "of the labels")
        expect(console.page.locator(".rates li")).to_have_count(rates)

    console.click("None", console.card("fish.jpg"))
    expect(findings).to_be_empty()
    report = api.get(f"{episode}/report", params={"threshold": tuned["threshold"]}).json()
    console.settle()
    expect_rates(console, report["expectation"])
    console.click("Save")
    expect(console.button("Save")).to_be_disabled()
    assert api.get(episode).json()["threshold"] == tuned["threshold"]


def test_validation_pictures_choose_the_threshold_and_each_folder_says_how_it_was_taken(
    console, api, tmp_path
):
    files = {f"boat/{n}.jpg": jpeg("boat", n) for n in (7, 8)} | {"boat/torn.jpg": b""}
    files |= {"Tree/1.jpg": jpeg("tree", 7), "a.jpg": jpeg("fish"), "b.jpg": jpeg("flower")}
    files |= {f"strangers/{n}.jpg": jpeg("fish", n) for n in (7, 8)}
    console.open(episode := api.create())
    console.page.get_by_text("Choose it for me").click()
    console.drop(written(tmp_path / "test", files), on=console.page.locator(".tuner .dropzone"))
    expect(console.dialog).to_contain_text("torn.jpg")
    console.click("Close")
    expect(console.page.get_by_text("Measured with your 7 validation pictures")).to_be_visible()
    expect(console.page.locator(".findings li")).to_have_text(
        [
            "“Tree”: 1 picture, as a stranger. Did you mean “tree”?",
            "“boat”: 2 pictures, of that label.",
            re.compile("“strangers”: 2 pictures, as strangers. One kind counts for little"),
            "Without a label: 2 pictures, as strangers.",
        ]
    )
    tuned = api.post(f"{episode}/tuning", json={"max_unknown_accepted": 0.05}).json()
    expect_rates(console, tuned["expectation"])
    expect(console.page.locator(".tally")).to_be_hidden()


def test_a_likely_label_that_a_strict_threshold_rejects_is_not_called_unlike(console, drawings):
    console.open(drawings)
    console.choose(QUERIES)
    console.slider.fill("0")
    boat = console.card("boat.jpg", "Unknown")
    expect(boat).to_contain_text("Not sure enough")
    expect(boat).to_contain_text(re.compile(r"\d+% sure of “boat”"))
    expect(console.card("fish.jpg")).to_contain_text("Fits no label")
    console.click("Why?", boat)
    expect(console.dialog).to_contain_text("A label needs 100%, so it is unknown.")
    expect(console.dialog).not_to_contain_text("Fits no label")


def test_why_shows_the_counter_example_and_a_slow_answer_does_not_replace_a_later_one(console, api):
    others = {"unknown/fish.jpg": jpeg("fish"), "unknown/house.jpg": jpeg("house")}
    console.open(api.create(zipped(two_labels() | others)))
    console.choose({"same.jpg": jpeg("fish", size=300)})
    expect(console.card("same.jpg")).to_contain_text("Like a counter-example")
    console.click("Why?")
    expect(console.dialog).to_contain_text("the nearest counter-example, fish.jpg")
    assert console.dialog.locator("svg line").count() >= 3
    with console.slow("**/explanations*") as held:
        for label in "boat", "tree":
            console.dialog.get_by_role("button", name=label).click()
            console.wait_for(lambda label=label: len(held) == 1 + (label == "tree"))
        held.pop().fallback()
        expect(console.dialog).to_contain_text("example of “tree”")
        assert held[0].request.failure, "the earlier question is still open"


def test_things_that_should_look_alike_are_inspected_and_why_shows_the_defect(console, api, name):
    console.open()
    console.choose({f"{name}.zip": zipped(good_cloths())})
    console.page.get_by_label("These should all look alike").check()
    console.click("Create")
    console.expect_facts("1 label · 4 examples · looking for defects")
    console.choose({"holed.jpg": cloth(10, (0.7, 0.3))})
    console.click("Why?", console.card("holed.jpg", "Unknown"))
    photo = console.dialog.locator("canvas").first.bounding_box()
    heat = console.dialog.locator(".heat")
    assert heat.bounding_box() == pytest.approx(photo, abs=1)
    line, ring = (console.dialog.locator(x).bounding_box() for x in (".outline path", ".peak"))
    for start, size, share in ("x", "width", 0.7), ("y", "height", 0.3):
        assert line[start] < photo[start] + share * photo[size] < line[start] + line[size]
        middle = ring[start] + ring[size] / 2 - photo[start]
        assert middle / photo[size] == pytest.approx(share, abs=0.06)
    opacity_at = """(map, [x, y]) =>
        map.getContext("2d").getImageData(x * map.width, y * map.height, 1, 1).data[3]"""
    assert heat.evaluate(opacity_at, [0.7, 0.3]) == 0, "the defect is painted over"
    expect(console.dialog).not_to_contain_text("100%")
    console.page.get_by_label("Show the heat map").uncheck()
    expect(heat).to_be_hidden()

    console.click("Close")
    console.go_to("Examples")
    console.page.get_by_label("These should all look alike").click()
    console.expect_facts("1 label · 4 examples")
    assert api.get(f"/v1/episodes/{name}").json()["scorer"] != "inspect"


def test_it_asks_for_nothing_outside_a_proxys_prefix(console, server, drawings):
    console.url = f"{server.url}/photos"
    console.page.route(
        f"{console.url}/**",
        lambda route: route.continue_(url=route.request.url.replace("/photos", "", 1)),
    )
    console.open(drawings)
    console.choose(QUERIES)
    expect(console.card("boat.jpg", "boat")).to_be_visible()
    assert [url for url in console.requested if not url.startswith(console.url)] == []


def test_a_missing_episode_and_a_lost_connection_are_explained(console, drawings):
    console.open("nowhere")
    expect(console.page.get_by_role("alert")).to_contain_text("There is no episode")
    expect(console.page.get_by_role("alert")).not_to_contain_text("/v1/")
    console.open(drawings)
    console.page.route("**/queries*", lambda route: route.abort())
    console.choose(QUERIES)
    expect(console.card("boat.jpg", "Could not be tagged")).to_contain_text("cannot be reached")
    console.page.unroute("**/queries*")
    console.click("Try 2 again")
    expect(console.card("boat.jpg", "boat")).to_be_visible()
