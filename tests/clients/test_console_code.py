"""The code that the console shows is run, where it says to run it."""

import json
import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.clients.files import two_labels, written
from tests.conftest import require
from tests.pictures import jpeg, zipped


@pytest.fixture
def run_step(quick_console, tmp_path):
    """Copies a step from the open dialog, runs it, and gives what it prints."""
    require("curl", "curl")
    runners = {
        "curl": ["bash", "-c"],
        "Python": [sys.executable, "-c"],
        "TypeScript": [require("node", "nodejs"), "--input-type=module", "--eval"],
    }

    def run_step(step, language="curl"):
        page = quick_console.page
        page.get_by_label("Language").select_option(label=language)
        page.get_by_label("Step").select_option(label=step)
        quick_console.click("Copy")
        code = page.evaluate("navigator.clipboard.readText()")
        assert "s3cret" not in code
        keyed = os.environ | {"KENSHOT_API_KEY": "s3cret"}
        return subprocess.check_output([*runners[language], code], cwd=tmp_path, env=keyed)

    return run_step


def test_the_copied_code_does_what_the_user_did(quick_console, quick_api, run_step, tmp_path):
    label, file = '@it\'s "$HOME" `id` \\ 🐟', 'a;b, "c\'s" $d.jpg'
    console, api, episode = quick_console, quick_api, quick_api.create_empty()
    console.open(episode)
    console.drop(written(tmp_path, {file: jpeg("fish")}) / file)
    console.click("Other…")
    console.answer(label)
    expect(console.card(file)).to_contain_text("Taught")
    console.slider.fill("0.25")
    console.click("Save")
    expect(console.button("Save")).to_be_disabled()
    with console.page.expect_download():
        console.click("Export")
    console.click("Show as code")

    for language in "curl", "Python", "TypeScript":
        api.delete(f"{episode}/labels", params={"label": label}).raise_for_status()
        api.patch(episode, json={"threshold": 0.5})
        for step in "Correct a result", "Save η", "Export the episode":
            run_step(step, language)
        changed = api.get(episode).json()
        assert (changed["labels"], changed["threshold"]) == ({label: 1}, 0.25), language
        (export,) = tmp_path.glob("*.zip")
        assert export.read_bytes().startswith(b"PK")
        export.unlink()


def test_it_tags_a_folder_at_the_threshold_on_screen(quick_console, quick_api, run_step, tmp_path):
    console = quick_console
    console.open(quick_api.create())
    console.drop(written(tmp_path / "holiday", {"day 1/a.jpg": jpeg("boat")}))
    console.settle()
    console.slider.fill("0.25")
    for is_saved in False, True:
        console.click("Show as code")
        assert json.loads(run_step("Tag pictures"))["threshold"] == 0.25
        expect(console.dialog).to_contain_text("in the folder that holds “holiday”")
        assert ("threshold=" in console.dialog.inner_text()) != is_saved
        console.click("Close")
        if not is_saved:
            console.click("Save")
            expect(console.button("Save")).to_be_disabled()


def test_it_names_every_zip_and_offers_a_photo_that_is_no_file(
    quick_console, quick_api, run_step, tmp_path
):
    console, episode = quick_console, quick_api.create_empty()
    console.open(episode, "examples")
    zips = {"set.zip": zipped(two_labels()), "more.zip": zipped({"fish/1.jpg": jpeg("fish")})}
    console.drop(*(written(tmp_path, zips) / file for file in zips))
    console.click("Add", console.dialog)
    console.expect_facts("3 labels · 5 examples")
    console.go_to("Tag")
    console.click("Take a photo")
    console.click("Use this")
    console.settle()
    console.click("Show as code")
    with console.page.expect_download() as download:
        console.dialog.get_by_role("button", name="Save photo-").click()
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert json.loads(run_step("Tag pictures"))["results"][0]["candidates"]
    assert len(json.loads(run_step("Add examples"))["supports"]) == 5


def test_the_copied_search_for_a_threshold_finds_the_one_on_screen(
    quick_console, quick_api, run_step, tmp_path
):
    console = quick_console
    files = {f"{t}/{n}.jpg": jpeg(t, n) for t in ("boat", "fish") for n in range(7, 11)}
    console.open(quick_api.create())
    console.page.get_by_text("Choose it for me").click()
    console.page.get_by_label("Target").select_option(label="Label 90% of my things")
    console.drop(written(tmp_path / "test", files), on=console.page.locator(".tuner .dropzone"))
    expect(console.page.locator(".findings")).to_contain_text("than the saved")
    shown = float(console.page.locator(".eta").inner_text().split()[-1])
    console.click("Show as code")
    tuned = json.loads(run_step("Find η for a target"))
    assert (tuned["source"], tuned["threshold"]) == ("validation", pytest.approx(shown, abs=0.001))
    run_step("Add validation pictures")
    expect(console.dialog).to_contain_text("leaves out 5 more")


def test_python_gets_its_own_words_for_true_and_null(quick_console, quick_api, run_step):
    episode = quick_api.create(keep_queries="5")
    quick_api.ask(episode, jpeg("fish"))
    quick_console.open(episode, "review")
    quick_console.click("Keep it to sort")
    expect(quick_console.notice).to_contain_text("Kept 1 new photo")
    quick_console.click("Show as code")
    assert b"'created': False" in run_step("Keep the history to sort", "Python")
    quick_console.click("Close")
    quick_console.go_to("Examples")
    quick_console.click("Describe", quick_console.group("boat"))
    quick_console.page.get_by_label("Metadata").fill('{"sold": [true, null]}')
    quick_console.click("Save")
    expect(quick_console.notice).to_contain_text("Saved")
    quick_console.click("Show as code")
    assert b"'sold': [True, None]" in run_step("Describe labels", "Python")


def test_the_copied_restore_replaces_the_episode(quick_console, quick_api, run_step, tmp_path):
    export = quick_api.get(f"{quick_api.create(zipped(two_labels()))}/export").content
    quick_console.open(episode := quick_api.create_empty(), "sort")
    quick_console.drop(written(tmp_path, {"backup.zip": export}) / "backup.zip")
    quick_console.click("Add", quick_console.dialog)
    quick_console.expect_facts("2 labels · 4 examples")
    quick_api.post(f"{episode}/supports?label=fish", content=jpeg("fish"))
    quick_console.click("Show as code")
    assert json.loads(run_step("Bring in the export"))["labels"] == {"boat": 2, "tree": 2}
