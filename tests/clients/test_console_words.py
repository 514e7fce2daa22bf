"""The console on episodes whose labels have descriptions."""

import re

import pytest
from playwright.sync_api import expect

from tests.api.test_inspection import cloth
from tests.api.test_words import DESCRIPTIONS, describe, descriptions, side_by_side
from tests.clients.files import written
from tests.pictures import jpeg

pytestmark = pytest.mark.usefixtures("text_half")


@pytest.fixture
def episode(api):
    describe(api, episode := api.create_empty(multi_label=True), **DESCRIPTIONS)
    return episode


def test_words_and_a_heap_come_back_in_groups_that_are_confirmed_or_moved(console, api, tmp_path):
    things = {"boat": 3, "tree": 2, "fish": 2}
    heap = {f"{thing} {n}.jpg": jpeg(thing, n) for thing in things for n in range(things[thing])}
    console.open()
    console.page.get_by_label("Type what to look for").fill("sailing boat, tree")
    console.drop(written(tmp_path / "heap", heap))
    console.expect_facts("2 labels · 0 examples · 7 to sort")
    episode = f"/v1/episodes/{console.page.get_by_role('heading', level=1).inner_text()}"
    boats, untagged = console.group("sailing boat"), console.group("No tag")
    expect(boats.locator(".tile")).to_have_count(3)
    console.click("Confirm all", boats)
    console.expect_facts("2 labels · 3 examples · 4 to sort")
    console.undo("Added 3 photos to the examples of “sailing boat”")
    boats.get_by_label("boat 0.jpg", exact=True).check()
    console.click("Confirm 1", boats)
    console.expect_facts("2 labels · 1 example · 6 to sort")
    expect(untagged.locator(".tile")).to_have_count(2)
    console.click("Move all…", untagged)
    console.answer("fish")
    console.expect_facts("3 labels · 3 examples · 4 to sort")
    assert api.get(episode).json()["labels"] == {"fish": 2, "sailing boat": 1, "tree": 0}
    assert api.get(episode).json()["multi_label"]


def test_a_labels_card_shows_and_changes_its_descriptions_and_metadata(console, api, episode):
    api.write_labels(episode, {"label": "boat", "metadata": {"sku": 2**60 + 1}})
    console.open(episode, "examples")
    boat = console.group("boat")
    expect(boat).to_contain_text("“boat” and “a drawing of a boat”")
    console.click("Describe", boat)
    (words := console.page.get_by_label("Descriptions")).fill("sail " * 50)
    console.click("Save")
    expect(console.dialog.get_by_role("alert")).to_contain_text("200")
    words.fill("")
    console.click("Save")
    expect(boat).not_to_contain_text("In words")
    assert api.labels(episode)["boat"]["metadata"] == {"sku": 2**60 + 1}
    console.click("Describe", boat)
    for text in "sku: A", '{"sku": "A-1042"}':
        console.dialog.get_by_label("Metadata").fill(text)
        console.click("Save")
    expect(boat.get_by_label("Metadata")).to_have_text("skuA-1042")


def test_a_result_shows_each_of_its_tags_at_the_sliders_threshold(console, api, episode):
    both = side_by_side("boat", "house")
    console.open(episode)
    console.choose({"both.jpg": both})
    for eta in "0", "0.99":
        tags = [tag["label"] for tag in api.ask(episode, both, threshold=eta)["tags"]]
        console.slider.fill(eta)
        card = console.card("both.jpg", tags[0] if tags else "Unknown")
        expect(card).to_be_visible()
        assert re.findall("Also “(.+?)”", card.inner_text()) == tags[1:]
    assert len(tags) > 1
    console.choose({"cloth.jpg": cloth(0)})
    console.slider.fill("0.5")
    expect(console.card("cloth.jpg", "Unknown")).to_contain_text("Fits no label")


def test_every_tab_works_without_a_photo(console, api, episode):
    api.post(f"{episode}/samples", content=jpeg("tree"))
    console.open(episode)
    console.expect_facts("3 labels · 0 examples · 1 to sort")
    console.choose({"a.jpg": jpeg("boat")})
    console.click("Why?", console.card("a.jpg", "boat"))
    expect(console.dialog).to_contain_text("only words")
    console.page.keyboard.press("Escape")
    for label in "boat", "tree":
        console.click(label, console.card("a.jpg"))
        console.wait_for(lambda label=label: api.labels(episode)[label]["supports"])
    expect(console.card("a.jpg")).to_contain_text("Now an example of “boat” and “tree”")
    console.go_to("Find")
    console.choose({"b.jpg": jpeg("house")})
    expect(console.card("b.jpg")).to_contain_text("house")
    console.go_to("Review")
    expect(console.page.get_by_role("button", name="house")).to_be_visible()
    console.go_to("Report")
    expect(console.page.get_by_role("heading", name="Labels")).to_be_visible()
    console.go_to("Examples")
    console.click("Remove", console.group("house"))
    console.expect_facts("2 labels · 2 examples · 1 to sort")


def test_an_export_of_words_is_sent_again_until_the_text_half_is_there(console, api, episode, name):
    refusals = [
        {"status": 503, "headers": {"Retry-After": "1"}, "json": {"code": "fetching_words"}}
    ] * 4
    console.page.route(
        f"**/{name}",
        lambda route: route.fulfill(**refusals.pop()) if refusals else route.fallback(),
    )
    console.open()
    console.choose({"a.zip": api.get(f"{episode}/export").content})
    console.answer(name)
    expect(console.notice).to_contain_text("Waiting while the service fetches")
    console.expect_facts("3 labels · 0 examples")
    assert descriptions(api, copy := f"/v1/episodes/{name}") == DESCRIPTIONS
    assert api.get(copy).json()["multi_label"]
