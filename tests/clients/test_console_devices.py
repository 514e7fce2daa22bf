"""The console on other screens, inputs, browsers and stores."""

import re

import pytest
from playwright.sync_api import expect

from tests.clients.files import two_labels, written
from tests.clients.firefox import firefox
from tests.conftest import require
from tests.pictures import jpeg, zipped

PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}


def test_the_main_path_works_by_touch_on_a_phone_and_on_redis(new_console, redis_server, name):
    console = new_console(redis_server, **PHONE)
    page = console.page
    console.open()
    console.choose({f"{name}.zip": zipped(two_labels())})
    page.get_by_text("Look at only a part").tap()
    box = console.dialog.locator("canvas").bounding_box()
    start = {"x": box["x"] + 0.1 * box["width"], "y": box["y"] + 0.1 * box["height"]}
    way = {"xDistance": 0.8 * box["width"], "yDistance": 0.8 * box["height"]}
    finger = page.context.new_cdp_session(page)
    finger.send("Input.synthesizeScrollGesture", start | way | {"gestureSourceType": "touch"})
    console.button("Create").tap()
    console.expect_facts(re.compile(r"2 labels · 4 examples · cropped to [78]\d% × [78]\d%"))
    console.choose({"boat.jpg": jpeg("boat"), "fish.jpg": jpeg("fish")})
    console.button("Why?", console.card("boat.jpg", "boat")).tap()
    expect(console.dialog).to_contain_text("the nearest example of “boat”")
    console.button("Close").tap()
    console.button("None", console.card("fish.jpg")).tap()
    expect(console.card("fish.jpg")).to_contain_text("Taught")
    console.slider.tap(position={"x": 60, "y": 8})
    console.button("Save").tap()
    expect(console.button("Save")).to_be_disabled()
    episode = redis_server.api.get(f"/v1/episodes/{name}").json()
    assert episode["labels"] == {"boat": 2, "tree": 2, "unknown": 1}
    assert 0 < episode["threshold"] < 0.4
    console.button("Details").tap()
    assert console.is_uncovered(page.locator(".rates"))


def test_it_works_by_keyboard_on_a_narrow_dark_screen(new_console, locked, quick_api):
    console = new_console(locked, "s3cret", viewport=PHONE["viewport"], color_scheme="dark")
    page, long = console.page, "Chrysanthemum morifolium " * 2
    labelled = {f"{long}{end}/1.jpg": jpeg(t) for end, t in (("A", "boat"), ("B", "tree"))}
    console.open(quick_api.create(zipped(labelled)))
    console.tab_to(console.button("Choose files"))
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files(
        [{"name": f"{n}.jpg", "mimeType": "", "buffer": jpeg("boat", n)} for n in range(1, 9)]
    )
    console.tab_to(console.slider)
    page.keyboard.press("End")
    expect(page.locator(".eta")).to_have_text("η = 1.00")
    console.settle()
    assert console.is_uncovered(console.button("Save"))

    console.tab_to(console.button("Clear"))
    for _ in range(30):
        page.keyboard.press("Tab")
        assert console.is_uncovered(page.locator(":focus"))
    for chip in page.get_by_role("button", name=long.strip()).all()[:2]:
        assert chip.evaluate("chip => chip.scrollWidth <= chip.clientWidth"), "its end is cut off"

    for link in page.locator(".tabs a").all():
        link.press("Enter")
        expect(link).to_have_attribute("aria-current", "page")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert console.is_uncovered(console.button("Forget key"))
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 20, 21)")


def test_the_thresholds_panel_fits_a_low_window(new_console, locked, quick_api):
    console = new_console(locked, "s3cret", viewport={"width": 1366, "height": 640})
    console.open(quick_api.create())
    console.choose({f"{n}.jpg": jpeg("boat", n, 64) for n in range(20)})
    console.settle()
    panel = console.page.locator(".threshold")
    expect(panel).to_be_in_viewport(ratio=1)
    console.page.get_by_text("Choose it for me").click()
    console.click("Find")
    expect(console.page.locator(".findings")).to_contain_text("too little data")
    console.page.mouse.move(300, 300)
    console.page.mouse.wheel(0, 400)
    expect(panel).to_be_in_viewport(ratio=1)
    console.button("Choose validation pictures").focus()
    assert console.is_uncovered(console.button("Choose validation pictures"))


@pytest.fixture
def tab(tmp_path_factory):
    with firefox(require("firefox-esr", "firefox-esr"), tmp_path_factory.mktemp("firefox")) as tab:
        yield tab


def test_the_main_path_works_in_firefox(tab, server, name, tmp_path):
    files = {f"{name}.zip": zipped(two_labels()), "b.jpg": jpeg("boat"), "f.jpg": jpeg("fish")}
    examples, *queries = (written(tmp_path, files) / file for file in files)
    tab.open(server.url)
    tab.choose("//button[.='Choose files']", examples)
    tab.click("//button[.='Create']")
    tab.find("//p[.='2 labels · 4 examples']")
    tab.choose("//button[.='Choose files']", *queries)
    tab.click("//section[@aria-label='boat']//button[.='Why?']")
    tab.find("//dialog//*[@class='alignment']")
    tab.click("//button[@aria-label='Close']")
    tab.click("//section[@aria-label='Unknown']//button[.='None']")
    tab.find("//strong[.='Taught']")
    assert server.api.get(f"/v1/episodes/{name}").json()["labels"]["unknown"] == 1
    tab.click("//button[.='Undo']")
    tab.find("//p[.='2 labels · 4 examples']")
    tab.click("//button[.='Keep to sort']")
    tab.find("//p[contains(., '2 to sort')]")
    tab.click("//a[.='Sort']")
    tab.find("//section[@aria-label='boat']//img")
    tab.click("//a[.='Find']")
    tab.choose("//p[contains(., 'searched')]/../..//button[.='Choose files']", queries[0])
    tab.find("//button[contains(@class, 'box')][contains(., 'boat')]")
    tab.click("//a[.='Examples']")
    tab.find("//section[@aria-label='tree']//img")
    tab.click("//a[.='Report']")
    tab.find("//p[contains(., 'Estimated')]")
    tab.click("//a[.='Review']")
    tab.find("//section[@aria-busy='false']//img")
    tab.click("//button[span='Discard']")
    tab.find("//p[.='2 labels · 4 examples · 1 to sort']")
    # Firefox also logs a request that the page drops because a later one replaces it.
    assert [error for error in tab.errors if not error.startswith("AbortError")] == []
