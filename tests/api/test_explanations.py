import io

import pytest
from PIL import Image

from examples.draw import draw
from tests.pictures import as_files, jpeg, saved, supports_zip
from tests.processes import refusal


def test_an_explanation_is_of_the_answer_that_a_query_gets(api, drawings):
    explanation = api.post(f"{drawings}/explanations?matches=4", content=jpeg("house")).json()
    assert explanation["result"] == api.ask(drawings, jpeg("house"))
    assert explanation["support"]["id"] == explanation["result"]["candidates"][0]["support_id"]
    assert len(explanation["matches"]) == 4

    tree = api.supports(drawings, label="tree")[0]
    url = f"{drawings}/explanations?support_id={tree['id']}"
    other = api.post(url, content=jpeg("house")).json()
    assert other["support"] == tree
    assert other["cost"] > explanation["cost"]


def test_a_query_that_a_counter_example_turns_away_is_aligned_with_it(api):
    episode = api.create(supports_zip(["boat", "tree"]))
    for thing in "house", "fish", "flower":
        api.post(f"{episode}/supports?label=unknown&id={thing}", content=jpeg(thing))
    fish = api.post(f"{episode}/explanations", content=jpeg("fish", size=300)).json()
    assert fish["result"]["reason"] == "counter_example"
    assert fish["support"]["id"] == fish["counter_example_id"] == "fish"
    assert (
        api.post(f"{episode}/explanations", content=jpeg("boat")).json()["support"]["label"]
        == "boat"
    )


def test_points_are_in_the_whole_upright_query(api, drawings):
    wide = Image.new("RGB", (512, 256))
    wide.paste(draw("boat", 1), (256, 0))
    exif = Image.Exif()
    exif[0x112] = 6
    lying = saved(wide.transpose(Image.Transpose.ROTATE_90), exif=exif, quality=95)
    explanation = api.post(f"{drawings}/explanations?crop=0.5,0,0.5,1", content=lying).json()
    assert explanation["support"]["file"] == "boat/1.jpg"
    assert explanation["matches"]
    for match in explanation["matches"]:
        assert match["query"]["x"] == pytest.approx(0.5 + match["support"]["x"] / 2, abs=0.05)
        assert match["query"]["y"] == pytest.approx(match["support"]["y"], abs=0.1)


@pytest.mark.parametrize(("options", "panels"), [({}, 2), ({"point": "0.5,0.4"}, 3)])
def test_a_drawing_shows_the_pictures_side_by_side(api, drawings, options, panels):
    response = api.post(f"{drawings}/explanations/image", params=options, content=jpeg("boat"))
    image = Image.open(io.BytesIO(response.content))
    assert (image.format, round(image.width / image.height)) == ("PNG", panels)


def test_what_cannot_be_explained_is_refused(api, drawings):
    url, boat = f"{drawings}/explanations", jpeg("boat")
    refusal(api.post(url, content=boat[:999]), 422, "damaged_picture")
    refusal(api.post(url, files=as_files({"a": boat, "b": boat})), 422, "invalid_parameter")
    refusal(api.post(f"{url}?support_id=none", content=boat), 404, "support_not_found")
    refusal(api.post(f"{url}/image?point=9,9", content=boat), 422, "invalid_parameter")
    refusal(api.post(f"{api.create_empty()}/explanations", content=boat), 409, "no_labels")
