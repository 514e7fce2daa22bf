"""Correcting results in the console."""

import pytest
from playwright.sync_api import expect

from tests.clients.files import two_labels
from tests.pictures import jpeg, zipped


@pytest.fixture
def taught(quick_console, quick_api):
    """The console with one new picture, and a function that gives its episode's labels."""
    episode = quick_api.create(zipped(two_labels()))
    quick_console.open(episode)
    quick_console.choose({"new.jpg": jpeg("fish")})
    return quick_console, lambda: quick_api.get(episode).json()["labels"]


def expect_taught(card):
    expect(card).to_contain_text("Taught")


def test_a_correction_enrols_the_picture_and_changes_the_other_results(console, api):
    episode = api.create(zipped(two_labels()))
    console.open(episode)
    console.choose({"fish.jpg": jpeg("fish"), "same fish.jpg": jpeg("fish", size=300)})
    fish = console.card("fish.jpg")
    console.click("None", fish)
    expect(console.card("same fish.jpg", "Unknown")).to_contain_text("Like a counter-example")
    assert api.get(episode).json()["labels"]["unknown"] == 1
    console.click("Other…", fish)
    console.answer("fish")
    expect(console.card("same fish.jpg", "Unknown")).to_contain_text("Now tagged “fish”")
    assert api.get(episode).json()["labels"] == {"boat": 2, "tree": 2, "fish": 1}
    console.click("Sort again")
    console.expect_focus_within(".answers")
    console.click("Undo", console.card("fish.jpg", "fish"))
    expect(console.card("same fish.jpg", "fish")).to_contain_text("Now unknown")
    assert api.get(episode).json()["labels"] == {"boat": 2, "tree": 2}


def test_a_corrected_card_stays_under_the_pointer_while_the_others_change(console, api):
    console.open(api.create(zipped(two_labels())))
    fish = {f"fish {n}.jpg": jpeg("fish", size=100 + n) for n in range(6)}
    console.choose(fish | {f"house {n}.jpg": jpeg("house", size=100 + n) for n in range(3)})
    console.settle()
    card = console.card("fish 5.jpg", "Unknown")
    (chip := console.button("boat", card)).scroll_into_view_if_needed()
    place = chip.bounding_box()
    chip.click()
    expect(console.page.get_by_text("Now tagged “boat”")).to_have_count(5)
    assert chip.bounding_box() == pytest.approx(place, abs=1.5)
    expect(chip).to_be_focused()
    assert console.is_uncovered(console.button("Undo", card))
    assert console.is_uncovered(console.button("Sort again"))
    console.click("Sort again")
    expect(console.group("boat").get_by_role("article")).to_have_count(6)


def test_none_keeps_the_card_and_the_focus_when_unknown_is_long(quick_console, quick_api):
    console, episode = quick_console, quick_api.create(zipped(two_labels()))
    files = {f"{n}.jpg": jpeg("boat", n, 64) for n in range(60)}
    scores = {name: quick_api.ask(episode, data)["unknown_score"] for name, data in files.items()}
    surest = min(scores, key=scores.get)
    quick_api.patch(episode, json={"threshold": scores[surest] * 1.0001})
    console.open(episode)
    console.choose({surest: files.pop(surest)})
    console.settle()
    console.choose(files)  # These come before it.
    expect(console.group("Unknown").get_by_role("heading")).to_have_text("Unknown59")
    (none := console.button("None", console.card(surest))).press("Enter")
    expect_taught(console.card(surest))
    console.settle()
    expect(none).to_be_focused()
    assert console.is_uncovered(console.button("Undo"))
    console.button("Show more (35 left)").press("Enter")
    console.expect_focus_within(".unknown article:nth-child(25)")
    console.button("Clear").press("Enter")
    console.expect_focus_within(".answers")


def test_a_double_click_teaches_once_and_can_be_undone(taught):
    console, labels = taught
    console.button("tree").dblclick()
    expect_taught(console.card("new.jpg"))
    assert labels() == {"boat": 2, "tree": 3}
    console.click("Undo")
    console.expect_facts("2 labels · 4 examples")
    expect(console.button("Why?")).to_be_focused()


def test_on_a_slow_line_the_last_label_clicked_is_the_only_one(taught):
    console, labels = taught
    with console.slow("**/supports?relabel*"):
        console.click("tree")
        console.click("boat")
        expect(console.card("new.jpg")).to_contain_text("Teaching…")
    expect_taught(console.card("new.jpg"))
    assert labels() == {"boat": 3, "tree": 2}
    console.click("Undo")
    console.expect_facts("2 labels · 4 examples")


@pytest.mark.parametrize("was_moved", [False, True])
def test_a_photo_that_is_an_example_is_moved_and_undo_moves_it_back(
    quick_console, quick_api, was_moved
):
    console, episode = quick_console, quick_api.create(zipped(two_labels()))
    if was_moved:
        (photo,) = (s for s in quick_api.supports(episode) if s["file"] == "boat/1.jpg")
        quick_api.patch(f"{episode}/supports/{photo['id']}", json={"label": "tree"})
    before = quick_api.supports(episode)
    console.open(episode)
    console.choose({"1.jpg": jpeg("boat", 1)})
    console.click("boat" if was_moved else "tree")
    expect_taught(console.card("1.jpg"))
    wanted = {"boat": 2, "tree": 2} if was_moved else {"boat": 1, "tree": 3}
    assert quick_api.get(episode).json()["labels"] == wanted
    console.click("Undo")
    console.wait_for(lambda: quick_api.supports(episode) == before)


def test_undo_gives_back_a_sample_and_a_photo_that_was_under_two_labels(quick_console, quick_api):
    console, api = quick_console, quick_api
    episode = api.create(zipped(two_labels() | {"tree/twin.jpg": jpeg("boat", 1)}))
    api.post(f"{episode}/samples", content=jpeg("fish"))
    before = api.supports(episode), api.get(f"{episode}/samples").json()
    console.open(episode)
    console.choose({"kept.jpg": jpeg("fish"), "twice.jpg": jpeg("boat", 1)})
    for file in "kept.jpg", "twice.jpg":
        console.click("tree", console.card(file))
    console.expect_facts("2 labels · 5 examples")
    for file in "kept.jpg", "twice.jpg":
        console.click("Undo", console.card(file))
    console.expect_facts("2 labels · 5 examples · 1 to sort")
    console.wait_for(lambda: api.supports(episode) == before[0])
    assert api.get(f"{episode}/samples").json() == before[1]


def test_a_correction_whose_answer_is_lost_can_be_undone(taught):
    console, labels = taught
    card = console.card("new.jpg")
    for lost in 1, 2:  # The page asks once more by itself.
        console.lose_answers(lost)
        console.click("tree")
        if lost == 2:
            expect(card).to_contain_text("No answer came")
            console.click("boat")
        expect_taught(card)
        assert sum(labels().values()) == 5
        console.click("Undo")
        console.wait_for(lambda: labels() == {"boat": 2, "tree": 2})


def test_undo_after_a_rename_waits_until_that_is_undone(quick_console, quick_api):
    console, episode = quick_console, quick_api.create(zipped(two_labels()))
    console.open(episode)
    console.choose({"1.jpg": jpeg("boat", 1)})
    console.click("Other…")
    console.answer("None")
    expect(console.card("1.jpg")).to_contain_text("Now a counter-example")
    console.click("tree")
    expect_taught(console.card("1.jpg"))
    quick_api.patch(f"{episode}/labels", params={"label": "tree"}, json={"label": "oak"})
    console.click("Undo")
    expect(console.card("1.jpg")).to_contain_text("Not undone. A later change")
    assert quick_api.get(episode).json()["labels"] == {"boat": 1, "oak": 3}

    console.click("Recent changes")
    rename, correction = (console.dialog.get_by_role("listitem").nth(n) for n in (0, 1))
    console.click("Undo", correction)
    expect(correction).to_contain_text("A later change")
    for step in "Undo", "Redo", "Undo":
        console.click(step, rename)
    expect(console.button("Redo", rename)).to_be_visible()
    console.click("Close")
    console.click("Undo")
    console.wait_for(lambda: quick_api.get(episode).json()["labels"] == {"boat": 2, "tree": 2})


def test_results_and_undo_outlast_a_network_fault_after_a_correction(taught):
    console, labels = taught
    console.choose({"other.jpg": jpeg("house")})
    expect(console.button("Why?")).to_have_count(2)
    console.page.route(
        "**/v1/**",
        lambda route: route.fallback() if "relabel" in route.request.url else route.abort(),
    )
    console.click("tree", console.card("new.jpg"))
    expect(console.card("other.jpg")).to_contain_text("From before the last change")
    expect(console.notice).to_contain_text("cannot be reached")
    expect(console.group("Could not be tagged")).to_be_hidden()
    expect(console.button("Undo")).to_be_visible()
    console.page.unroute("**/v1/**")
    console.click("Try again")
    console.settle()
    console.click("Undo")
    console.expect_facts("2 labels · 4 examples")
    assert labels() == {"boat": 2, "tree": 2}
