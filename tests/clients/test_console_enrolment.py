"""Making episodes and adding examples in the console."""

import io
import re
import zipfile

import pillow_heif
import pytest
from PIL import Image
from playwright.sync_api import expect

from examples.draw import draw
from tests.clients.files import two_labels, written
from tests.pictures import jpeg, saved, windows_zip, zipped

pillow_heif.register_heif_opener()

TORN = jpeg("tree")[:300]


@pytest.fixture
def console(quick_console):
    return quick_console


@pytest.fixture
def api(quick_api):
    return quick_api


def labels(api, name):
    return api.get(f"/v1/episodes/{name.split('/')[-1]}").json()["labels"]


def create(console, name):
    console.page.get_by_label("Name", exact=True).fill(name)
    console.click("Create")


def zip64(files):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 0)
        return zipped(files)


def damaged_windows_zip(files):
    """Of three boats, whatever the files hold, and the last is damaged."""
    last = jpeg("boat", len(files) - 1)
    return windows_zip(list(files), "cp850").replace(last, last[:-500] + bytes(500))


def test_the_page_is_served_under_a_strict_policy_and_is_no_part_of_the_api(locked):
    page = locked.api.get("/")
    assert page.status_code == 200
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    assert "/" not in locked.api.get("/openapi.json").json()["paths"]


def test_a_folder_becomes_an_episode_and_each_file_left_out_is_named(console, api, tmp_path):
    odd = {"boat/a.jfif": jpeg("boat", 3), "boat/IMG_0001": jpeg("boat", 4)}
    litter = {"boat/.hidden.jpg": b"", "boat/notes.txt": b"notes", "tree/torn.jpg": TORN}
    console.open()
    console.drop(written(tmp_path / "Études 2", two_labels() | odd | litter))
    expect(console.dialog).to_contain_text("7 pictures under 2 labels")
    expect(console.dialog.locator(".left-out li")).to_have_text(["Études 2/boat/notes.txt"])
    console.click("Create")
    expect(console.dialog).to_contain_text("1 file could not be read. 6 pictures went in.")
    expect(console.dialog).to_contain_text("tree/torn.jpg")
    console.click("Continue")
    console.expect_facts("2 labels · 6 examples")
    assert labels(api, "Etudes-2") == {"boat": 4, "tree": 2}


def test_when_no_picture_can_be_read_it_says_so_and_leaves_no_episode(console, api, name):
    console.open()
    console.choose({"set.zip": zipped({"tree/torn.jpg": TORN})})
    create(console, name)
    expect(console.dialog).to_contain_text("Nothing was added.")
    console.page.keyboard.press("Enter")
    expect(console.notice).to_contain_text("No episode was made")
    assert api.get(f"/v1/episodes/{name}").status_code == 404


def test_a_taken_name_is_refused_in_plain_words_and_can_be_changed(console, api, name):
    taken = api.create_empty()
    console.open()
    console.choose({"set.zip": zipped({"top/żaglówka/1.jpg": jpeg("boat"), "__MACOSX/a.jpg": b""})})
    console.answer(taken.split("/")[-1])
    expect(console.dialog.get_by_role("alert")).to_contain_text("is taken")
    expect(console.dialog).not_to_contain_text("/v1/")
    create(console, "żagle")
    field = console.page.get_by_label("Name", exact=True)
    assert "English letters" in field.evaluate("input => input.validationMessage")
    create(console, f"my {name}")
    console.expect_facts("1 label · 1 example")
    assert labels(api, f"my-{name}") == {"żaglówka": 1}
    assert api.get(taken).status_code == 200


def test_a_label_of_one_space_makes_no_episode(console, api, name):
    console.open()
    console.choose({"door.jpg": jpeg("house")})
    console.page.get_by_label("Label for").fill(" ")
    create(console, name)
    expect(console.dialog.locator("input:invalid")).to_be_focused()
    assert api.get(f"/v1/episodes/{name}").status_code == 404


@pytest.mark.parametrize("pack", [zipped, zip64, damaged_windows_zip])
def test_any_zip_goes_under_the_card_that_it_is_dropped_on_past_a_bad_picture(
    console, api, tmp_path, pack
):
    episode = api.create(zipped(two_labels()))
    files = {"Bäume/1.jpg": jpeg("tree", 3), "Bäume/2": jpeg("tree", 4), "Bäume/torn.jpg": TORN}
    console.open(episode, "examples")
    console.drop(written(tmp_path, {"a.zip": pack(files)}) / "a.zip", on=console.group("tree"))
    console.click("Add", console.dialog)
    expect(console.dialog).to_contain_text("1 file could not be read. 2 pictures went in.")
    assert labels(api, episode) == {"boat": 2, "tree": 4}


def test_a_member_that_fails_its_checksum_is_named_and_a_cut_zip_is_refused(console, name):
    whole = zipped(two_labels(), zipfile.ZIP_STORED)
    console.open()
    console.choose({"cut.zip": whole[:-40]})
    expect(console.notice).to_contain_text("cut.zip is not a zip, or is truncated")
    console.choose({"set.zip": whole[:2000] + bytes([whole[2000] ^ 1]) + whole[2001:]})
    create(console, name)
    expect(console.dialog).to_contain_text("boat/1.jpg: set.zip is damaged at this file")
    expect(console.dialog).to_contain_text("3 pictures went in")


def test_it_asks_for_the_language_of_a_zip_that_does_not_declare_it(console, api, name):
    files = ["醤油ソース/1.jpg", "トマトソース/1.jpg"]
    console.open()
    console.choose({"sauces.zip": windows_zip(files, "cp932")})
    console.page.get_by_role("combobox").select_option(label="Japanese")
    console.click("Continue")
    create(console, name)
    console.expect_facts("2 labels · 2 examples")
    assert labels(api, name) == {"醤油ソース": 1, "トマトソース": 1}


def test_it_asks_where_the_labels_are_when_a_folder_name_repeats(console, api, name, tmp_path):
    places = [f"{door}/{time}" for door in ("open", "closed") for time in ("day", "night")]
    files = {f"{place}/1.jpg": jpeg("house", n) for n, place in enumerate(places)}
    console.open()
    console.drop(written(tmp_path / "door", files))
    expect(console.dialog).to_contain_text("Where are the labels?")
    console.page.get_by_label("Labels come from").select_option("top_folder")
    console.click("Continue")
    create(console, name)
    console.expect_facts("2 labels · 4 examples")
    assert labels(api, name) == {"open": 2, "closed": 2}


def test_the_files_of_a_flat_folder_can_be_their_own_labels(console, api, name, tmp_path):
    console.open()
    console.drop(written(tmp_path / "shop", {"A-1.jpg": jpeg("boat"), "B-2.jpg": jpeg("tree")}))
    console.page.get_by_label("Labels come from").select_option("file")
    expect(console.dialog).to_contain_text("2 pictures under 2 labels")
    create(console, name)
    console.expect_facts("2 labels · 2 examples")
    assert labels(api, name) == {"A-1": 1, "B-2": 1}


def test_a_stray_picture_makes_no_label_of_its_own(console, api, name, tmp_path):
    console.open()
    console.drop(written(tmp_path / "things", two_labels() | {"cover.jpg": jpeg("house")}))
    expect(console.dialog).to_contain_text("4 pictures under 2 labels")
    create(console, name)
    console.expect_facts("2 labels · 4 examples")
    assert labels(api, name) == {"boat": 2, "tree": 2}


def test_a_crop_is_drawn_moved_and_resized_and_holds_when_folded(console, api, name):
    console.open()
    console.choose({"door.heic": saved(draw("house", 1), "HEIF")})
    console.page.get_by_label("Label for").fill("closed")
    (fold := console.page.get_by_text("Look at only a part")).click()
    picture = console.dialog.locator("canvas")
    console.drag(picture, (0.7, 0.8), (0.3, 0.4))
    console.drag(picture, (0.5, 0.6), (0.505, 0.6))  # A click.
    console.drag(picture, (0.5, 0.6), (0.4, 0.5))
    console.drag(picture, (0.6, 0.7), (0.8, 0.9))
    console.page.get_by_label("Left %").fill("10")
    console.page.keyboard.press("Enter")
    fold.click()
    expect(fold).to_contain_text(re.compile(r"(59|60|61)% × (59|60|61)%"))
    create(console, name)
    console.expect_facts(re.compile("1 label · 1 example · cropped"))
    crop = api.get(f"/v1/episodes/{name}").json()["crop"]
    assert list(map(float, crop.split(","))) == pytest.approx([0.1, 0.3, 0.6, 0.6], abs=0.01)


@pytest.mark.parametrize("is_unzipped", [False, True], ids=["zip", "folder"])
@pytest.mark.parametrize("is_new", [True, False], ids=["new", "empty"])
def test_an_export_keeps_its_id_crop_threshold_and_labels(
    console, api, tmp_path, is_unzipped, is_new
):
    episode = api.create(zipped(two_labels()), id="gate_cam.v2", threshold="0.3", crop="0,0,1,0.5")
    api.patch(f"{episode}/labels", params={"label": "boat"}, json={"label": "open: 50%?"})

    def state():
        return api.get(episode).json() | {"version": None}, api.supports(episode)

    before = state()
    console.open(episode)
    with console.page.expect_download() as download:
        console.click("Export")
    download.value.save_as(export := tmp_path / "backup (1).zip")
    if is_unzipped:
        zipfile.ZipFile(io.BytesIO(export.read_bytes())).extractall(export := tmp_path / "backup")
    console.click("Delete")
    console.click("Delete", console.dialog)
    if not is_new:
        console.click("Start empty")
        create(console, "gate_cam.v2")
    expect(console.page.get_by_text("Or show it" if is_new else "Drop or paste")).to_be_visible()
    console.drop(export)
    console.click("Create" if is_new else "Add", console.dialog)
    console.expect_facts("2 labels · 4 examples · cropped to 100% × 50%")
    console.go_to("Tag")
    expect(console.page.locator(".eta")).to_have_text("η = 0.30")
    after = state()
    api.delete(episode)
    assert after == before


def test_cancelling_an_import_leaves_no_episode(console, api, name):
    export = api.get(f"{api.create(zipped(two_labels()))}/export").content
    console.open()
    console.choose({"export.zip": export})
    held = []
    console.page.route(
        f"**/{name}", lambda r: held.append(r) if r.request.method == "PUT" else r.fallback()
    )
    create(console, name)
    console.wait_for(lambda: held)
    console.click("Cancel")
    expect(console.notice).to_contain_text("No episode was made")
    assert api.get(f"/v1/episodes/{name}").status_code == 404
    expect(console.button("Start empty")).to_be_visible()


def test_after_a_lost_answer_it_goes_on_and_counts_all_that_went_in(console, name):
    boats = {f"boat/{n}.jpg": jpeg("boat", n, 64) for n in range(10)}
    console.open()
    console.choose({"a.zip": zipped(boats), "b.zip": zipped({"boat/9.jpg": TORN})})
    console.lose_answers(2)
    create(console, name)
    expect(console.dialog.get_by_role("alert")).to_contain_text("cannot be reached")
    console.click("Try again")
    expect(console.dialog).to_contain_text("1 file could not be read. 10 pictures went in.")
    expect(console.dialog).to_contain_text("b.zip/boat/9.jpg")
    console.click("Continue")
    console.expect_facts("1 label · 10 examples")
    console.click("Recent changes")
    upload = console.dialog.get_by_role("listitem").filter(has_text="Sent 10 pictures")
    for step, left in ("Undo", "0 labels · 0 examples"), ("Redo", "1 label · 10 examples"):
        console.click(step, upload)
        console.expect_facts(left)


def test_an_episode_that_a_reload_has_cut_short_says_so_until_it_is_finished(console, name):
    name = f"0-{name}"  # The first page lists only the first few.
    files = {"set.zip": zipped({f"boat/{n}.jpg": jpeg("boat", n, 64) for n in range(10)})}
    console.open()
    console.choose(files)
    console.page.on("dialog", lambda question: question.accept())
    with console.slow("**/supports") as held:
        create(console, name)
        console.wait_for(lambda: len(held) == 2)
        held.pop().fallback()
        expect(console.dialog).to_contain_text(re.compile("[28] of 10 files"))
        console.page.reload()
        held.clear()
    expect(console.page.get_by_role("link", name=name)).to_contain_text("Not all")
    console.open(name, "examples")
    expect(banner := console.page.locator(".banner")).to_contain_text("of 10 pictures")
    console.choose(files)
    console.click("Add", console.dialog)
    console.expect_facts("1 label · 10 examples")
    expect(banner).to_be_hidden()


def test_the_crop_is_shown_and_can_change_until_there_is_a_picture(console, api):
    episode = api.create_empty(crop="0,0,0.5,1")
    console.open(episode, "examples")
    expect(console.page.get_by_text("It looks at 50% × 100%")).to_be_visible()
    console.click("Change the crop…")
    console.page.get_by_label("Height %").fill("40")
    console.click("Save")
    console.expect_facts("0 labels · 0 examples · cropped to 50% × 40%")
    console.choose({"door.jpg": jpeg("house")})
    console.page.get_by_label("Label for").fill("closed")
    console.dialog.get_by_text("Look at only a part of each picture: 50% × 40%").click()
    console.click("Use the whole picture")
    console.click("Add", console.dialog)
    console.expect_facts("1 label · 1 example")
    expect(console.page.locator(".crop-setting")).to_be_hidden()
    console.undo("1 picture went in")
    console.expect_facts("0 labels · 0 examples · cropped to 50% × 40%")


def test_cancelling_more_examples_stays_where_they_can_be_dropped_again(console, api):
    episode = api.create(zipped(two_labels()))
    files = {"more.zip": zipped({"house/1.jpg": jpeg("house")})}
    console.open(episode, "examples")
    console.choose(files)
    with console.slow("**/supports") as held:
        console.click("Add", console.dialog)
        console.wait_for(lambda: held)
        console.click("Cancel")
        expect(console.notice).to_contain_text("drop the same files under Examples")
    console.choose(files)
    console.click("Add", console.dialog)
    console.expect_facts("3 labels · 5 examples")


def test_a_repeated_upload_says_which_corrections_it_has_left_alone(console, api):
    episode = api.create(zipped(two_labels()))
    api.patch(f"{episode}/labels", params={"label": "boat"}, json={"label": "ship"})
    console.open(episode, "examples")
    console.choose({"again.zip": zipped(two_labels())})
    console.click("Add", console.dialog)
    expect(console.dialog).to_contain_text("boat/1.jpg: It stays under “ship”")
    expect(console.dialog).to_contain_text("Nothing was added.")


def test_an_export_goes_in_past_a_damaged_picture_and_with_its_samples(console, api, name):
    episode = api.create(zipped(two_labels()))
    api.post(f"{episode}/samples", content=jpeg("fish"))
    export = zipfile.ZipFile(io.BytesIO(api.get(f"{episode}/export").content))
    files = {name: export.read(name) for name in export.namelist()} | {"boat/torn.jpg": TORN}
    console.open()
    console.choose({"export.zip": zipped(files)})
    create(console, name)
    expect(console.dialog).to_contain_text("1 file could not be read. 5 pictures went in.")
    console.click("Continue")
    console.expect_facts("2 labels · 4 examples · 1 to sort")


def test_the_preview_tells_an_exports_pictures_from_each_other_and_from_a_stray(api):
    episode = api.create(zipped({"boat/1.jpg": jpeg("boat")}))
    api.patch(f"{episode}/labels", params={"label": "boat"}, json={"label": "boat?"})
    api.post(f"{episode}/samples", content=jpeg("fish"))
    api.post(f"{episode}/validation?label=tree", content=jpeg("tree"))
    export = zipfile.ZipFile(io.BytesIO(api.get(f"{episode}/export").content))
    files = {name: export.read(name) for name in export.namelist()} | {"beside.jpg": b""}
    found = api.post("/v1/previews/labels", content=zipped(files)).json()["files"]
    assert [(file["kind"], file["label"]) for file in found] == [
        *(("picture", "boat?"), ("sample", None), ("validation", "tree")),
        *(("index", None), ("stray", None)),
    ]


def test_each_thing_that_is_dropped_with_an_export_goes_where_it_belongs(
    console, api, name, tmp_path
):
    episode = api.create(zipped(two_labels()))
    api.post(f"{episode}/samples", content=jpeg("fish"))
    export = api.get(f"{episode}/export").content
    console.open()
    console.choose({"one.zip": export, "two.zip": export})
    expect(console.notice).to_contain_text("Drop one export at a time")

    folder = written(tmp_path / "desk", {"beside.jpg": jpeg("house")})
    zipfile.ZipFile(io.BytesIO(export)).extractall(folder / "backup")
    console.drop(folder)
    expect(console.dialog).to_contain_text("An export of 4 examples and 1 unsorted picture")
    console.page.get_by_label("Label for the 1 loose picture").fill("house")
    create(console, name)
    console.expect_facts("3 labels · 5 examples · 1 to sort")

    other = api.create(zipped({"thing/1.jpg": jpeg("flower")}))
    console.open(other, "examples")
    console.drop(folder / "backup", on=console.group("thing"))
    console.click("Add", console.dialog)
    console.expect_facts("1 label · 5 examples")
    console.choose({"one.zip": export})
    console.page.get_by_label("Replace this episode").check()
    console.click("Add", console.dialog)
    console.expect_facts("2 labels · 4 examples · 1 to sort")
    console.undo("went in")
    assert labels(api, other) == {"thing": 5}


def test_many_supports_go_in_with_a_key_and_are_shown_a_part_at_a_time(new_console, locked):
    colours = {f"kind {n % 24}/{n}.png": (n % 24 * 9, n // 24 * 9, 90) for n in range(600)}
    files = {name: saved(Image.new("RGB", (8, 8), c), "PNG") for name, c in colours.items()}
    console = new_console(locked)
    console.open()
    console.answer("wrong")
    expect(console.dialog).to_contain_text("not accepted")
    console.answer("s3cret")
    console.choose({"many.zip": zipped(files)})
    console.click("Create")
    expect(console.dialog).to_contain_text(re.compile(r"\d+ of 600 files"))
    expect(console.dialog).to_be_hidden(timeout=600_000)
    console.expect_facts("24 labels · 600 examples")

    console.page.reload()
    console.go_to("Examples")
    expect(console.group("kind 0").locator("img")).to_have_count(20)
    assert sum(url.endswith("/image") for url in console.requested) < 200
    console.page.get_by_label("Find a label").fill("kind 23")
    console.click("Show more (5 left)")
    expect(console.page.locator(".tile")).to_have_count(25)
    console.click("Forget key")
    expect(console.dialog).to_contain_text("needs an API key")
