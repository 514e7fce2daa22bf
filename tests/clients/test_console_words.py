"""The console on episodes whose labels have descriptions."""

import pytest
from playwright.sync_api import expect

from tests.api.test_words import DESCRIPTIONS, describe, descriptions
from tests.pictures import jpeg

pytestmark = pytest.mark.usefixtures("text_half")


@pytest.fixture
def episode(api):
    describe(api, episode := api.create_empty(multi_label=True), **DESCRIPTIONS)
    return episode


def test_every_tab_works_without_a_photo(console, api, episode):
    api.post(f"{episode}/samples", content=jpeg("tree"))
    console.open(episode)
    console.expect_facts("3 labels · 0 examples · 1 sample")
    console.choose({"a.jpg": jpeg("boat")})
    console.click("Why?", console.card("a.jpg", "boat"))
    expect(console.dialog).to_contain_text("only words")
    console.page.keyboard.press("Escape")
    for label in "boat", "tree":
        console.click(label, console.card("a.jpg"))
        console.wait_for(lambda label=label: api.labels(episode)[label]["supports"])
    assert api.get(episode).json()["labels"] == {"boat": 1, "house": 0, "tree": 1}
    console.go_to("Find")
    console.choose({"b.jpg": jpeg("house")})
    expect(console.card("b.jpg")).to_contain_text("house")
    console.go_to("Review")
    expect(console.page.get_by_role("button", name="house")).to_be_visible()
    console.go_to("Report")
    expect(console.page.get_by_role("heading", name="Labels")).to_be_visible()
    console.go_to("Examples")
    console.click("Remove", console.group("house"))
    console.click("Remove", console.dialog)
    console.expect_facts("2 labels · 2 examples · 1 sample")


def test_an_export_of_words_is_sent_again_until_the_text_half_is_there(console, api, episode, name):
    refusals = [
        {"status": 503, "headers": {"Retry-After": "1"}, "json": {"code": "fetching_words"}}
    ] * 4
    console.page.route(
        "**/supports",
        lambda route: route.fulfill(**refusals.pop()) if refusals else route.fallback(),
    )
    console.open()
    console.choose({"a.zip": api.get(f"{episode}/export").content})
    console.answer(name)
    expect(console.notice).to_contain_text("Waiting while the service fetches")
    console.expect_facts("3 labels · 0 examples")
    assert descriptions(api, copy := f"/v1/episodes/{name}") == DESCRIPTIONS
    assert api.get(copy).json()["multi_label"]
