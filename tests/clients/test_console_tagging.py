import os
import subprocess
import sys

import pillow_heif
from playwright.sync_api import expect

from examples.draw import draw
from tests.clients.files import two_labels, written
from tests.conftest import require
from tests.pictures import jpeg, saved, zipped

pillow_heif.register_heif_opener()

QUERIES = {"boat.jpg": jpeg("boat"), "fish.jpg": jpeg("fish")}


def test_queries_are_dropped_pasted_or_photographed_and_sorted(console, drawings, tmp_path):
    others = {"tree.heic": saved(draw("tree", 0), "HEIF"), "torn.jpg": b"%PDF"}
    console.open(drawings)
    console.drop(*written(tmp_path, QUERIES | others).iterdir())
    expect(console.card("boat.jpg", "boat")).to_be_visible()
    expect(console.card("tree.heic", "tree").locator("canvas")).to_be_visible()
    expect(console.card("fish.jpg", "Unknown")).to_be_visible()
    expect(console.card("torn.jpg", "Could not be tagged")).to_contain_text("a PDF")

    console.page.evaluate(
        """bytes => navigator.clipboard.write([new ClipboardItem(
            {"image/png": new Blob([new Uint8Array(bytes)], {type: "image/png"})})])""",
        list(saved(draw("house", 0), "PNG")),
    )
    console.page.keyboard.press("Control+V")
    expect(console.card("image.png", "house")).to_be_visible()
    console.click("Take a photo")
    console.click("Tag this")
    expect(console.group("Unknown").get_by_role("article", name="photo-")).to_be_visible()


def test_eta_moves_results_without_a_request_and_is_saved(console, api):
    episode = api.create(zipped(two_labels()))
    console.open(episode)
    console.choose(QUERIES)
    expect(console.card("fish.jpg", "Unknown")).to_be_visible()
    expect(console.page.get_by_role("img", name="The two rates")).to_be_visible()
    requests, slider = len(console.requested), console.page.get_by_label("How strict?")
    slider.fill("1")
    expect(console.group("Unknown")).to_be_hidden()
    expect(console.page.locator(".unknown_accepted strong")).to_have_text("100%")
    slider.fill("0")
    expect(console.card("boat.jpg", "Unknown")).to_be_visible()
    slider.fill("0.2")
    expect(console.page.get_by_text("at least 80% sure")).to_be_visible()
    assert len(console.requested) == requests
    console.click("Save")
    expect(console.button("Save")).to_be_disabled()
    assert api.get(episode).json()["threshold"] == 0.2

    console.page.get_by_text("Choose it for me").click()
    console.click("Find")
    tuned = api.post(f"{episode}/tuning", json={"max_unknown_accepted": 0.05}).json()
    expect(console.page.locator(".eta")).to_have_text(f"η = {tuned['threshold']:.2f}")


def test_a_correction_enrols_the_picture_and_changes_the_other_results(console, api):
    episode = api.create(zipped(two_labels()))
    console.open(episode)
    console.choose(QUERIES | {"same fish.jpg": jpeg("fish", size=300)})
    fish = console.card("fish.jpg")
    console.click("None", fish)
    expect(console.card("same fish.jpg", "Unknown")).to_contain_text("Like a counter-example")
    assert api.get(episode).json()["labels"]["unknown"] == 1
    console.click("Other…", fish)
    console.answer("fish")
    expect(console.card("same fish.jpg", "fish")).to_be_visible()
    console.click("tree", console.card("boat.jpg"))
    expect(console.card("boat.jpg", "tree")).to_contain_text("Taught by you")
    assert api.get(episode).json()["labels"] == {"boat": 2, "tree": 3, "fish": 1}
    console.click("Undo", console.card("boat.jpg"))
    expect(console.card("boat.jpg", "boat")).to_be_visible()
    assert api.get(episode).json()["labels"] == {"boat": 2, "tree": 2, "fish": 1}


def test_it_works_by_keyboard_on_a_phone_in_the_dark(console, api):
    page = console.page
    page.set_viewport_size({"width": 340, "height": 640})
    page.emulate_media(color_scheme="dark")
    console.open(api.create(zipped(two_labels() | {f"{'long' * 50}/1.jpg": jpeg("house")})))
    console.tab_to(console.button("Choose files"))
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files({"name": "boat.jpg", "mimeType": "", "buffer": jpeg("boat")})
    console.tab_to(page.get_by_label("How strict?"))
    page.keyboard.press("End")
    expect(page.locator(".eta")).to_have_text("η = 1.00")

    console.tab_to(console.button("Why?"))
    page.keyboard.press("Enter")
    expect(console.dialog).to_contain_text("the nearest example of “boat”")
    assert console.dialog.locator("svg line").count() >= 3
    page.keyboard.press("Escape")
    expect(console.button("Why?")).to_be_focused()
    console.tab_to(console.button("tree"))
    page.keyboard.press("Space")
    expect(console.button("tree", console.card("boat.jpg", "tree"))).to_be_focused()

    for tab in "Tag pictures", "Examples", "Report":
        console.tab_to(link := page.get_by_role("link", name=tab))
        page.keyboard.press("Enter")
        expect(link).to_have_attribute("aria-current", "page")
        assert page.evaluate("document.documentElement.scrollWidth") == 340
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 20, 21)")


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
    console.open(drawings)
    expect(console.page.get_by_role("img", name="The two rates")).to_be_visible()
    console.page.context.set_offline(True)
    console.choose(QUERIES)
    expect(console.card("boat.jpg", "Could not be tagged")).to_contain_text("cannot be reached")


def test_the_copied_code_does_what_the_user_did(console, locked, tmp_path):
    label, file = '@it\'s "$HOME" `id` \\ 🐟', 'a;b, "c\'s" $d.jpg'
    require("curl", "curl")
    runners = {
        "curl": ["bash", "-c"],
        "Python": [sys.executable, "-c"],
        "TypeScript": [require("node", "nodejs"), "--input-type=module", "--eval"],
    }
    api = locked.client("s3cret")
    episode = api.create_empty()
    console.url = locked.url
    console.open(episode)
    console.answer("s3cret")
    console.drop(written(tmp_path, {file: jpeg("fish")}) / file)
    console.click("Other…")
    console.answer(label)
    expect(console.card(file, label)).to_be_visible()
    console.page.get_by_label("How strict?").fill("0.25")
    console.click("Save")
    expect(console.button("Save")).to_be_disabled()
    with console.page.expect_download():
        console.click("Export")
    console.click("Show as code")

    for language, runner in runners.items():
        api.delete(f"{episode}/labels", params={"label": label}).raise_for_status()
        api.patch(episode, json={"threshold": 0.5})
        console.page.get_by_label("Language").select_option(language)
        for step in "Correct a result", "Save η", "Export the episode":
            console.page.get_by_label("Step").select_option(step)
            console.click("Copy")
            code = console.page.evaluate("navigator.clipboard.readText()")
            assert "s3cret" not in code
            keyed = os.environ | {"KENSHOT_API_KEY": "s3cret"}
            subprocess.run([*runner, code], cwd=tmp_path, env=keyed, check=True)
        changed = api.get(episode).json()
        assert (changed["labels"], changed["threshold"]) == ({label: 1}, 0.25), language
        (export,) = tmp_path.glob("*.zip")
        assert export.read_bytes().startswith(b"PK")
        export.unlink()
