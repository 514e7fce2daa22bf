"""The API's own page, /docs, in a real browser."""

import json

import pytest
from playwright.sync_api import expect

from tests.clients.files import two_labels
from tests.pictures import jpeg, zipped

FORM = "multipart/form-data"
DEFAULTS = {"threshold": 0.5, "crop": None, "expires_at": None, "keep_queries": 0}


class Operation:
    """One that has been opened with "Try it out"."""

    def __init__(self, page, name):
        self.page, self.block = page, page.locator(f".opblock[id$='-{name}']")
        self.block.locator(".opblock-summary-control").click()
        self.block.get_by_role("button", name="Try it out").click()

    def use_form(self):
        self.block.get_by_label("Request content type").select_option(FORM)
        expect(self.field("images")).to_be_visible()

    def field(self, name):
        return self.block.locator(f"[data-property-name={name}]")

    def attach(self, name, data):
        self.field("images").get_by_role("button", name="Add").click()
        file = {"name": name, "mimeType": "", "buffer": data}
        self.field("images").locator("[type=file]").last.set_input_files(file)

    def execute(self):
        with self.page.expect_response("**/v1/**") as sent:
            self.block.get_by_role("button", name="Execute").click()
        assert sent.value.ok, sent.value.text()
        return sent.value.json()


@pytest.fixture
def page(console):
    console.page.goto(f"{console.url}/docs")
    return console.page


def settings(episode):
    return {name: episode[name] for name in DEFAULTS}


def test_a_form_sends_only_what_was_entered(page):
    create = Operation(page, "create_episode")
    create.use_form()
    empty = create.execute()
    assert (settings(empty), empty["labels"]) == (DEFAULTS, {})
    create.attach("set.zip", zipped(two_labels()))
    episode = create.execute()
    assert (settings(episode), episode["labels"]) == (DEFAULTS, {"boat": 2, "tree": 2})
    classify = Operation(page, "classify")
    classify.block.get_by_placeholder("episode_id").fill(episode["id"])
    classify.use_form()
    classify.attach("who.jpg", jpeg("boat"))
    (result,) = classify.execute()["results"]
    assert (result["id"], result["label"], len(result["candidates"])) == ("who.jpg", "boat", 2)


def test_the_settings_are_sent_without_changing_any(page, api):
    path = api.create_empty(threshold=0.3, crop="0,0,1,0.5", keep_queries=7, ttl_seconds=999)
    before = api.get(path).json()
    update = Operation(page, "update_episode")
    update.block.get_by_placeholder("episode_id").fill(before["id"])
    assert update.execute() == before | {"change": None}


def test_no_upload_comes_with_an_option_filled_in(page, api):
    paths = api.get("/openapi.json").json()["paths"].values()
    operations = [operation for path in paths for operation in path.values()]
    uploads = [op for op in operations if FORM in op.get("requestBody", {}).get("content", {})]
    assert len(uploads) > 5
    for upload in uploads:
        operation = Operation(page, upload["operationId"])
        ((picture,),) = json.loads(operation.block.locator("textarea").input_value()).values()
        assert picture.keys() <= {"image", "label"}
        operation.use_form()
        inputs = operation.block.locator(".parameters :is([type=text], select)")
        assert set(inputs.evaluate_all("all => all.map(each => each.value)")) == {""}
        operation.block.locator(".opblock-summary-control").click()
