"""The console's Examples and Report tabs."""

from playwright.sync_api import expect

from examples.draw import draw
from tests.clients.files import two_labels, written
from tests.pictures import as_files, jpeg, saved, zipped


def test_supports_are_added_relabelled_merged_and_removed_and_each_can_be_undone(
    quick_console, quick_api
):
    console, episode = quick_console, quick_api.create(zipped(two_labels()))
    console.open(episode, "examples")
    expect(console.group("boat").locator("img")).to_have_count(2)
    console.choose({"new.jpg": jpeg("house")})
    console.answer("house")
    console.group("house").get_by_role("checkbox").check()
    console.click("Relabel…")
    console.answer("Unknown")
    expect(console.notice).to_contain_text("Moved new.jpg")
    console.group("Counter-examples").get_by_role("checkbox").check()
    remove = console.button("Remove", console.page.locator(".selection"))
    assert console.is_uncovered(remove), "the notice lies over the selection's bar"
    remove.click()
    console.undo("Removed new.jpg")
    before = quick_api.supports(episode)
    assert len(before) == 5
    console.click("Rename", console.group("tree"))
    console.page.keyboard.type("boat\n")  # Over the old name, which is selected.
    console.expect_facts("1 label · 5 examples")
    console.undo("Merged “tree” into “boat”")
    assert quick_api.supports(episode) == before

    console.click("Remove", console.group("Counter-examples"))
    expect(console.notice).to_contain_text("Removed")
    console.go_to("Tag")
    console.choose({"fish.jpg": jpeg("fish")})
    console.click("tree")
    expect(console.notice).to_be_hidden()


def test_remove_counts_the_examples_that_another_client_has_added(quick_console, quick_api):
    console, episode = quick_console, quick_api.create(zipped(two_labels()))
    console.open(episode, "examples")
    expect(console.group("boat")).to_be_visible()
    more = as_files({"3.jpg": jpeg("boat", 3)})
    quick_api.post(f"{episode}/supports", data={"label": "boat"}, files=more)
    console.click("Remove", console.group("boat"))
    console.expect_facts("1 label · 2 examples")
    console.undo("its 3 examples")
    console.expect_facts("2 labels · 5 examples")


def test_a_label_field_suggests_the_labels_and_joins_one_of_another_case(quick_console, quick_api):
    console, episode = quick_console, quick_api.create(zipped(two_labels()))
    console.open(episode, "examples")
    for seed, is_wanted in (3, True), (4, False):
        console.choose({"new.jpg": jpeg("boat", seed)})
        field = console.page.get_by_label("Label for")
        offered = field.evaluate("input => [...input.list.options].map(({value}) => value)")
        assert offered == ["boat", "tree"]
        field.fill("Boat")
        console.page.get_by_label("Use the existing label “boat”").set_checked(is_wanted)
        console.click("Add", console.dialog)
        expect(console.dialog).to_be_hidden()
    assert quick_api.get(episode).json()["labels"] == {"boat": 3, "Boat": 1, "tree": 2}


def test_a_tile_shows_the_whole_example_and_opens_in_full(quick_console, quick_api):
    wide = saved(draw("boat", 1).resize((600, 200)))
    quick_console.open(quick_api.create(zipped({"boat/wide.jpg": wide})), "examples")
    tile = quick_console.button("Open wide.jpg")
    expect(tile.locator("img")).to_have_css("object-fit", "contain")
    tile.click()
    box = quick_console.dialog.locator("img").bounding_box()
    assert box["width"] > 600
    assert round(box["width"] / box["height"]) == 3


def test_back_closes_the_delete_dialog(quick_console, quick_api):
    quick_console.open(quick_api.create_empty())
    quick_console.go_to("Report")
    quick_console.click("Delete")
    expect(quick_console.dialog).to_be_visible()
    quick_console.page.go_back()
    expect(quick_console.dialog).to_be_hidden()


def test_the_report_names_a_wrong_label_and_its_move_can_be_undone(console, api):
    things = {f"{t}/{n}.jpg": jpeg(t, n) for t in ("boat", "tree") for n in range(1, 6)}
    episode = api.create(zipped(things | {"tree/stray.jpg": jpeg("boat", 6)}))
    console.open(episode, "report")
    expect(console.page.get_by_role("listitem").first).to_contain_text("tree/stray.jpg")
    console.click("Move to boat")
    expect(console.notice).to_contain_text("Moved stray.jpg to “boat”")
    expect(console.page.get_by_text("Examples to check")).to_be_hidden()
    assert api.get(episode).json()["labels"] == {"boat": 6, "tree": 5}
    console.click("Undo")
    expect(console.button("Move to boat")).to_be_visible()
    assert api.get(episode).json()["labels"] == {"boat": 5, "tree": 6}

    api.post(f"{episode}/supports?label=boat", files=as_files({"twin.jpg": jpeg("boat", 6)}))
    console.go_to("Tag")
    console.go_to("Report")
    expect(console.page.get_by_text("The same picture is under “boat”")).to_be_visible()
    expect(console.button("Relabel…")).to_have_count(2)
    console.click("Move to boat")
    console.expect_facts("2 labels · 11 examples")


def test_validation_pictures_stay_and_their_wrong_answers_are_shown(console, api, tmp_path):
    episode = api.create()
    files = {"boat/right.jpg": jpeg("boat", 7), "boat/wrong.jpg": jpeg("tree", 7)}
    console.open(episode, "report")
    console.drop(written(tmp_path / "test", files | {"loose.jpg": jpeg("fish")}))
    expect(console.notice).to_contain_text("Kept 3 validation pictures")
    console.page.reload()
    expect(console.page.get_by_text("Counted on your 3 validation pictures")).to_be_visible()
    expect(console.page.locator(".figure").first).to_contain_text("33%")
    wrong = console.group("Answered wrongly")
    expect(wrong.locator(".tile")).to_have_text(["“boat” got “tree”"])
    wrong.get_by_label("wrong.jpg", exact=True).check()
    console.click("Remove 1 ticked")
    expect(wrong).to_have_text("None of 2 answered wrongly")
    console.undo("Removed 1 validation picture")
    expect(wrong.locator(".tile")).to_have_count(1)


def test_markup_in_labels_and_file_names_stays_text(quick_console, quick_api):
    console, markup = quick_console, "<img src=x onerror=alert(1)>"
    console.open(quick_api.create(zipped({f"{markup}/1.jpg": jpeg("boat")}), threshold="1"))
    console.choose({f"{markup}.jpg": jpeg("boat", 2)})
    expect(console.card(f"{markup}.jpg", markup)).to_contain_text(markup)
    for tab in "Examples", "Report":
        console.go_to(tab)
        expect(console.page.get_by_text(markup, exact=True)).to_have_count(1)
        assert console.page.locator("img[src=x]").count() == 0


def test_a_query_only_key_tags_and_is_offered_nothing_that_it_may_not_do(
    new_console, locked, quick_api
):
    episode, console = quick_api.create(), new_console(locked, "kiosk")
    refused = []
    console.page.on("response", lambda answer: answer.status == 403 and refused.append(answer.url))
    console.open()
    expect(console.page.get_by_text("Your key is for queries only")).to_be_visible()
    expect(console.page.locator(".dropzone")).to_have_count(0)
    console.open(episode)
    console.choose({"boat.jpg": jpeg("boat")})
    expect(console.button("Why?")).to_be_visible()
    offered = set(console.page.locator("main :is(button, a):visible").all_inner_texts())
    assert offered == {
        *(
            "Show as code",
            "Tag",
            "Find",
            "Report",
            "Choose files",
            "Choose a folder",
            "Take a photo",
        ),
        *("Reset", "Clear", "Why?"),
    }
    console.go_to("Report")
    expect(console.page.get_by_text("Estimated by")).to_be_visible()
    assert refused == []


def test_a_key_that_replaces_another_brings_its_own_buttons(new_console, locked, quick_api):
    console = new_console(locked)
    console.open(quick_api.create_empty())
    console.answer("s3cret")
    expect(console.button("Delete")).to_be_visible()
    console.page.evaluate("sessionStorage.setItem('kenshot key /', 'withdrawn')")
    console.go_to("Report")
    console.answer("kiosk")
    console.expect_facts("0 labels · 0 examples · your key is for queries only")
    expect(console.button("Delete")).to_be_hidden()
