from examples.draw import LABELS
from tests.pictures import as_files, jpeg, supports_zip, zipped
from tests.processes import refusal


def test_the_report_names_a_wrongly_labelled_support(api):
    episode = api.create(supports_zip(shots=5), threshold=0.4)
    assert api.get(f"{episode}/report").json()["suspects"] == []
    api.post(f"{episode}/supports?label=boat&id=stray", content=jpeg("tree", 9))
    report = api.get(f"{episode}/report").json()
    assert [(s["support_id"], s["looks_like"]) for s in report["suspects"]] == [("stray", "tree")]
    assert (report["supports"], report["expectation"]["threshold"]) == (16, 0.4)
    kept = [point["known_kept"]["expected"] for point in report["curve"]]
    assert kept == sorted(kept)


def test_each_point_of_the_curve_is_the_report_at_that_threshold(api, drawings):
    curve = api.get(f"{drawings}/report").json()["curve"]
    assert curve[1] == api.get(f"{drawings}/report?threshold=0.01").json()["expectation"]
    # All pictures of the labels are rejected at one end, and all strangers accepted at the other.
    assert [curve[step]["open_set_error"] for step in (0, 50, 100)] == [0.5, 0, 0.5]


def test_tuning_saves_the_threshold_only_when_asked(api):
    episode = api.create()
    advised = api.post(f"{episode}/tuning", json={"max_unknown_accepted": 0.01}).json()
    assert (advised["applied"], advised["enough_data"], advised["source"]) == (
        False,
        False,
        "supports",
    )
    assert api.get(episode).json()["threshold"] == 0.5
    applied = api.post(f"{episode}/tuning?max_unknown_accepted=0.01&apply=true").json()
    assert applied["applied"]
    assert api.get(episode).json()["threshold"] == applied["threshold"] == advised["threshold"]


def test_validation_pictures_decide_and_are_not_stored(api):
    episode = api.create()
    pictures = {
        f"{thing}/{n}.jpg": jpeg(thing, n) for thing in (*LABELS, "fish") for n in (7, 8, 9)
    }
    fields, files = {"min_known_kept": "1", "apply": "true"}, as_files({"v.zip": zipped(pictures)})
    tuning = api.post(f"{episode}/tuning", data=fields, files=files).json()
    assert tuning["source"] == "validation"
    assert tuning["expectation"]["unknown_accepted"]["pictures"] == 3
    results = api.post(f"{episode}/queries", files=files).json()["results"]
    assert [result["label"] for result in results[:9]] == [t for t in LABELS for _ in range(3)]
    assert len(api.supports(episode)) == 9


def test_the_report_and_tuning_use_the_episodes_validation_pictures(api):
    episode = api.create()
    pictures = {f"{thing}/7.jpg": jpeg(thing, 7) for thing in (*LABELS, "fish")}
    pictures |= {"Boat/8.jpg": jpeg("boat", 8), "tree/a support.jpg": jpeg("tree", 1)}
    api.post(f"{episode}/validation", content=zipped(pictures)).raise_for_status()
    report = api.get(f"{episode}/report").json()
    assert report["source"] == "validation"
    assert report["version"] == api.get(episode).json()["version"]
    assert (report["error"]["expected"], report["error"]["pictures"]) == (0.2, 5)
    (stored,) = api.get(f"{episode}/validation?label=Boat").json()["items"]
    assert [(x["validation_id"], x["answer"]) for x in report["mistakes"]] == [
        (stored["id"], "boat")
    ]

    tuning = api.post(f"{episode}/tuning", json={"min_known_kept": 0.9, "apply": True}).json()
    assert (tuning["source"], tuning["expectation"]["known_kept"]["pictures"]) == ("validation", 3)
    assert tuning["validation_labels"] == report["validation_labels"]
    assert "“Boat” is not “boat”" in tuning["advice"][0]
    api.post(f"{episode}/changes/{tuning['change']}/undo").raise_for_status()
    assert api.get(episode).json()["threshold"] == 0.5 != tuning["threshold"]

    sent = api.post(f"{episode}/tuning?min_known_kept=0.9&label=tree", content=jpeg("tree", 9))
    assert [each["label"] for each in sent.json()["validation_labels"]] == ["tree"]


def test_an_empty_episode_gets_advice_and_no_threshold(api):
    episode = api.create_empty()
    assert api.get(f"{episode}/report").json()["advice"]
    tuning = api.post(f"{episode}/tuning", json={"min_known_kept": 0.9, "apply": True}).json()
    assert (tuning["threshold"], tuning["applied"]) == (None, False)


def test_an_unclear_target_or_a_bad_picture_is_refused(api, drawings):
    url = f"{drawings}/tuning"
    refusal(api.post(url, json={}), 422, "invalid_target")
    refusal(api.post(url, json={"min_known_kept": 95}), 422, "invalid_parameter")
    refusal(api.post(f"{url}?min_known_kept=0.9", content=jpeg("boat")), 422, "missing_label")
    refusal(
        api.post(f"{url}?min_known_kept=0.9&label=boat", content=jpeg("boat")[:999]),
        422,
        "bad_pictures",
    )
