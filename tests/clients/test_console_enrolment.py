import io
import re
import zipfile

import pillow_heif
import pytest
from PIL import Image
from playwright.sync_api import expect

from examples.draw import draw
from tests.clients.files import two_labels, written
from tests.pictures import jpeg, saved, zipped

pillow_heif.register_heif_opener()


def labels(api, name):
    return api.get(f"/v1/episodes/{name}").json()["labels"]


def test_the_page_is_served_under_a_strict_policy_and_is_no_part_of_the_api(locked):
    page = locked.api.get("/")
    assert page.status_code == 200
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    assert "/" not in locked.api.get("/openapi.json").json()["paths"]


def test_a_dropped_folder_becomes_an_episode_and_its_bad_files_are_named(console, api, tmp_path):
    litter = {"boat/.hidden.jpg": b"", "boat/notes.txt": b"", "tree/torn.jpg": jpeg("tree")[:300]}
    console.open()
    console.drop(written(tmp_path / "Études 2", two_labels() | litter))
    expect(console.dialog).to_contain_text("5 pictures under 2 labels")
    expect(console.dialog).to_contain_text("Left out, as not pictures: 1 file")
    console.click("Create")
    expect(console.dialog).to_contain_text("tree/torn.jpg")
    console.click("Continue")
    console.expect_facts("2 labels · 4 examples")
    assert labels(api, "Etudes-2") == {"boat": 2, "tree": 2}


def test_a_taken_name_can_be_changed_and_a_zip_keeps_its_labels(console, api, drawings, name):
    console.open()
    console.choose({"set.zip": zipped({"top/żaglówka/1.jpg": jpeg("boat"), "__MACOSX/a.jpg": b""})})
    console.answer(drawings.split("/")[-1])
    expect(console.dialog.get_by_role("alert")).to_contain_text("is taken")
    console.page.get_by_label("Name").fill(name)
    console.click("Create")
    console.expect_facts("1 label · 1 example")
    assert labels(api, name) == {"żaglówka": 1}


def test_a_crop_is_drawn_on_a_single_heic_picture(console, api, name):
    console.open()
    console.choose({"door.heic": saved(draw("house", 1), "HEIF")})
    console.page.get_by_label("Name").fill(name)
    console.page.get_by_label("Label for").fill("closed")
    console.page.get_by_text("Look at only a part").click()
    box = console.dialog.locator("canvas").bounding_box()
    console.page.mouse.move(box["x"] + box["width"] * 0.75, box["y"] + box["height"] * 0.9)
    console.page.mouse.down()
    console.page.mouse.move(box["x"] + box["width"] * 0.25, box["y"] + box["height"] * 0.5)
    console.page.mouse.up()
    console.page.get_by_label("Left %").fill("10")
    console.click("Create")
    console.expect_facts(re.compile("1 label · 1 example · cropped"))
    crop = api.get(f"/v1/episodes/{name}").json()["crop"]
    assert list(map(float, crop.split(","))) == pytest.approx([0.1, 0.5, 0.5, 0.4], abs=0.01)


def test_supports_are_added_relabelled_merged_and_removed(console, api):
    episode = api.create(zipped(two_labels()))
    console.open(episode, "examples")
    expect(console.group("boat").locator("img")).to_have_count(2)
    console.choose({"new.jpg": jpeg("house")})
    console.answer("house")
    console.group("house").get_by_label("new.jpg").check()
    console.click("Relabel…")
    console.answer("Unknown")
    console.group("Counter-examples").get_by_label("new.jpg").check()
    console.click("Remove", console.page.locator(".selection"))
    console.click("Remove", console.dialog)
    console.expect_facts("2 labels · 4 examples")
    console.click("Rename", console.group("tree"))
    console.answer("boat")
    console.expect_facts("1 label · 4 examples")
    console.click("Remove", console.group("boat"))
    console.click("Remove", console.dialog)
    console.expect_facts("0 labels · 0 examples")
    assert api.supports(episode) == []


def test_an_export_comes_back_with_its_settings_after_the_episode_is_deleted(console, api):
    episode = api.create(zipped(two_labels()), threshold="0.3")
    supports = api.supports(episode)
    console.open(episode)
    with console.page.expect_download() as download:
        console.click("Export")
    export = download.value.path().read_bytes()
    assert len(zipfile.ZipFile(io.BytesIO(export)).namelist()) == 5
    console.click("Delete")
    console.click("Delete", console.dialog)
    expect(console.button("Start empty")).to_be_visible()
    assert api.get(episode).status_code == 404
    console.choose({download.value.suggested_filename: export})
    console.click("Create")
    expect(console.page.get_by_text("η = 0.30")).to_be_visible()
    assert api.supports(episode) == supports


def test_the_report_shows_a_wrong_label_and_mends_it_in_a_click(console, api):
    things = {f"{t}/{n}.jpg": jpeg(t, n) for t in ("boat", "tree") for n in range(1, 6)}
    episode = api.create(zipped(things | {"tree/stray.jpg": jpeg("boat", 6)}))
    console.open(episode, "report")
    expect(console.page.get_by_role("listitem").first).to_contain_text("tree/stray.jpg")
    console.click("Move to boat")
    expect(console.page.get_by_text("Examples to check")).to_be_hidden()
    assert api.get(episode).json()["labels"] == {"boat": 6, "tree": 5}


def test_markup_in_labels_and_file_names_stays_text(console, api):
    markup = "<img src=x onerror=alert(1)>"
    console.open(api.create(zipped({f"{markup}/1.jpg": jpeg("boat")}), threshold="1"))
    console.choose({f"{markup}.jpg": jpeg("boat", 2)})
    expect(console.card(f"{markup}.jpg", markup)).to_contain_text(markup)
    for tab in "Examples", "Report":
        console.go_to(tab)
        expect(console.page.get_by_text(markup, exact=True).locator("visible=true")).to_have_count(
            1
        )
    assert console.page.locator("img[src=x]").count() == 0


def test_two_thousand_supports_go_in_with_a_key_and_are_shown_a_part_at_a_time(console, locked):
    colours = {f"kind {n % 40}/{n}.png": (n % 40 * 6, n // 40 * 5, 90) for n in range(2000)}
    files = {name: saved(Image.new("RGB", (8, 8), c), "PNG") for name, c in colours.items()}
    console.url = locked.url
    console.open()
    console.answer("wrong")
    expect(console.dialog).to_contain_text("not accepted")
    console.answer("s3cret")
    console.choose({"many.zip": zipped(files)})
    console.click("Create")
    expect(console.dialog).to_contain_text(re.compile(r"[\d,]+ of 2,000 files"))
    expect(console.dialog).to_be_hidden(timeout=600_000)
    console.expect_facts("40 labels · 2,000 examples")

    console.page.reload()
    console.go_to("Examples")
    expect(console.group("kind 0").locator("img")).to_have_count(20)
    assert sum(url.endswith("/image") for url in console.requested) < 200
    console.page.get_by_label("Find a label").fill("kind 39")
    console.click("Show more (30 left)")
    expect(console.page.get_by_role("checkbox")).to_have_count(50)
    console.click("Forget key")
    expect(console.dialog).to_contain_text("needs an API key")


def test_a_query_only_key_tags_and_is_told_why_it_cannot_teach(console, locked):
    console.url = locked.url
    console.open(locked.client("s3cret").create())
    console.answer("kiosk")
    console.choose({"boat.jpg": jpeg("boat")})
    console.click("None", console.card("boat.jpg"))
    expect(console.page.get_by_role("alert")).to_contain_text("This key is for queries")
